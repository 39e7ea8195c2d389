// Whole diagnoses over loopback. ISOPROBE_TEST_SEEDS=N repeats each with N seeds, and holds it to its rate.
#include <future>
#include <list>

#include "engine/analysis/causes/causes.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "tests/diagnose/planted_server.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

const Sampling greedy{{{"temperature", "0"}}};
const Sampling sampled{{{"temperature", "0.7"}}};
const Sampling seeded{{{"temperature", "0.7"}, {"seed", "7"}}};

struct Scenario {
    std::string name;
    std::vector<Plant> routes;
    std::string causes;
    Sampling sampling = greedy;
    bool may_leave_a_rest = false;  ///< unexplained, beside its cause
};

std::vector<Scenario> planted_scenarios() {
    using enum Plant::Replays;
    return {
        {"gateway cache with a header",
         {{.replays = WithHeader, .at_random = 0.2}},
         "response-cache:a:shown"},
        {"gateway cache with old ids", {{.replays = WithOldId, .at_random = 0.2}}, "response-cache:a:shown"},
        {"another snapshot",
         {{}, {.model = "m-2026-06-01", .other_weights = true}},
         "model-version:ab:associated"},
        {"an alias of two snapshots", {{.second_model = 0.2}}, "model-version:a:associated"},
        {"another template",
         {{}, {.extra_prompt_tokens = 9, .other_weights = true}},
         "prompt-template:ab:associated"},
        {"a second backend",
         {{.fingerprint = "fp_44a", .second_backend = 0.2}},
         "hidden-routing:a:associated"},
        {"dropped temperature", {{.logprobs = true, .drops_temperature = true}}, "sampling:a:shown"},
        {"dropped temperature, no logprobs", {{.drops_temperature = true}}, "sampling:a:associated"},
        {"a suite that samples", {{}}, "sampling:a:shown", sampled},
        {"prompt cache", {{.cold = 0.2}}, "prompt-cache:a:shown"},
        {"batch load", {{.under_load = 0.2}}, "batch-load:a:shown"},
        {"another generator", {{}, {.generator = 1}}, "rng:ab:shown", seeded},
        {"other weights", {{}, {.other_weights = true}}, "backend:ab:associated"},
        {"white space", {{.json = true, .reformats = 0.2}}, "format-only:a:associated"},
        {"random flips", {{.at_random = 0.2}}, "not-observable:a:unexplained"}};
}

/// Each of these looks like another cause to a careless experiment.
std::vector<Scenario> confounded_scenarios() {
    return {{"filler evicts the cache",
             {{.cold = 1, .remembers_one_prompt = true}},
             "prompt-cache:a:shown",
             greedy,
             true},
            {"load spills to another backend",
             {{.fingerprint = "fp_44a", .spills_over = true}},
             "hidden-routing:a:associated"},
            {"load spills all through the pilot run",
             {{.fingerprint = "fp_44a", .spills_over = true, .milliseconds = 8}},
             "hidden-routing:a:associated"},
            {"load behind fingerprints that mean nothing",
             {{.idle_fingerprints = true, .under_load = 0.5}},
             "batch-load:a:shown"},
            {"a seed hides dropped temperature",
             {{.logprobs = true, .drops_temperature = true}},
             "sampling:a:shown",
             seeded.with(greedy)},
            {"other weights, one generator", {{}, {.other_weights = true}}, "backend:ab:associated", seeded},
            {"cache and load", {{.cold = 0.5, .under_load = 0.5}}, "batch-load:a:shown prompt-cache:a:shown"},
            {"load and other weights",
             {{}, {}, {.other_weights = true, .under_load = 0.5}},
             "backend:c:associated batch-load:c:shown"},
            {"a cache that goes wrong only under load",
             {{.under_load = 0.5, .spares_cold_prompts = true}},
             "prompt-cache:a:shown"},
            {"a response cache that stores the second reply",
             {{.replays = Plant::Replays::FromTheSecond, .at_random = 0.5}},
             "not-observable:a:unexplained"},
            {"a penalty and a near-tie",
             {{.logprobs = true, .at_random = 0.5, .has_penalty = true}},
             "not-observable:a:unexplained"},
            {"keys in any order", {{.json = true, .shuffles_keys = true}}, "format-only:a:associated"},
            {"load cuts replies short", {{.under_load = 0.35, .sheds_load = true}}, "cut-reply:a:associated"},
            {"load amid errors", {{.under_load = 0.5, .fails = 0.05}}, "batch-load:a:shown"}};
}

int seeds_wanted() {
    return static_cast<int>(parse_number(environment("ISOPROBE_TEST_SEEDS")).value_or(1));
}

Analysis diagnose_scenario(const Scenario& scenario, int seed) {
    std::list<PlantedServer> servers;
    std::vector<std::string> urls;
    for (const Plant& plant : scenario.routes)
        urls.push_back(servers.emplace_back(plant, seed * 8UL + urls.size()).url());
    return run_diagnosis(planted_suite(urls, scenario.sampling), {.seed = static_cast<std::uint64_t>(seed)});
}

std::string named_in(const Scenario& scenario, int seed) {
    const std::string causes = causes_in(diagnose_scenario(scenario, seed));
    return scenario.may_leave_a_rest ? replace_all(causes, "not-observable:a:unexplained ", "") : causes;
}

/// A diagnosis mostly waits, so several run at once.
template <class Job>
void in_parallel(int count, Job job) {
    std::atomic<int> next = 0;
    std::vector<std::future<void>> workers(4);
    for (std::future<void>& worker : workers) {
        worker = std::async(std::launch::async, [&] {
            for (int index = next++; index < count; index = next++) job(index);
        });
    }
    for (std::future<void>& worker : workers) worker.get();
}

/// Stable, or flipping whatever the load, in each of the ways that have fooled such tests.
Scenario innocent_scenario(int seed) {
    Plant plant{
        .logprobs = seed % 2 == 0, .small_id_pool = seed % 3 == 0, .idle_fingerprints = seed % 7 == 0};
    const int kind = seed % 5;
    plant.at_random = std::array{0.0, 0.1, 0.3, 0.1, 0.0}.at(kind);
    plant.in_bursts = kind == 3;
    plant.every_nth = kind == 4 ? 3 + seed / 5 % 4 : 0;
    if (seed % 11 < 3) return {"", {plant, plant}, "", seeded};
    return {"", {plant}};
}

}  // namespace

class PlantedTest : public QObject {
    Q_OBJECT

    /// With one seed, timing alone can cost a finding on a busy machine, so a miss gets two more tries.
    static void check_scenarios(const std::vector<Scenario>& scenarios) {
        const int seeds = seeds_wanted();
        std::vector<std::string> found(scenarios.size() * seeds);
        in_parallel(static_cast<int>(found.size()), [&](int index) {
            const Scenario& scenario = scenarios[index / seeds];
            found[index] = named_in(scenario, 1 + index % seeds);
            for (int seed = 2; seeds == 1 && seed <= 3 && found[index] != scenario.causes; ++seed)
                found[index] = named_in(scenario, seed);
        });
        std::vector<std::string> failures;
        for (std::size_t index = 0; index < scenarios.size(); ++index) {
            const auto own = std::span(found).subspan(index * seeds, seeds);
            const auto right = std::ranges::count(own, scenarios[index].causes);
            if (seeds > 1) qInfo("%s: %td of %d", scenarios[index].name.c_str(), right, seeds);
            for (const std::string& causes : own) {
                if (causes != scenarios[index].causes) qInfo("  named instead: %s", causes.c_str());
            }
            if (100 * right < 95L * seeds) failures.push_back(scenarios[index].name);
        }
        CHECK_TEXT(join(failures), "");
    }

private slots:
    void names_each_planted_cause() { check_scenarios(planted_scenarios()); }

    void is_not_fooled_by_what_comes_with_a_cause() { check_scenarios(confounded_scenarios()); }

    void shows_no_cause_on_an_innocent_endpoint() {
        const int seeds = 5 * seeds_wanted();
        std::mutex mutex;
        std::map<CauseKind, std::pair<int, int>> shown_and_tested;
        in_parallel(seeds, [&](int seed) {
            const Analysis analysis = diagnose_scenario(innocent_scenario(seed), seed);
            for (const Cause& cause : analysis.evals[0].causes) {
                if (cause.shown) qInfo("seed %d: %s", seed, cause.evidence.c_str());
            }
            const std::lock_guard lock(mutex);
            for (const Experiment& experiment : analysis.evals[0].experiments) {
                auto& [shown, tested] = shown_and_tested[experiment.cause];
                shown += int{experiment.result == Experiment::Result::Shown};
                tested += int{experiment.result != Experiment::Result::NotTested};
            }
        });
        for (const CauseKind cause : {CauseKind::ResponseCache, CauseKind::Sampling, CauseKind::PromptCache,
                                      CauseKind::BatchLoad, CauseKind::Rng}) {
            const auto [shown, tested] = shown_and_tested[cause];
            qInfo("%s: wrongly shown in %d of %d tests", name_of(cause).c_str(), shown, tested);
            QVERIFY(tested >= (cause == CauseKind::Rng ? 1 : seeds / 2));
            QVERIFY(shown <= 1 + tested / 100);
        }
    }
};

ISOPROBE_TEST(PlantedTest)
#include "planted_test.moc"
