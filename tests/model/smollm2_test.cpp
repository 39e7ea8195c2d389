#include <random>
#include <set>

#include "engine/base/error.h"
#include "engine/runner/models/loaded_model.h"
#include "kernels/check/workload.h"
#include "kernels/cuda/gpu.h"
#include "tests/runner/traffic.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::runner;
using namespace isoprobe::testing;

namespace {

constexpr const char* smollm2 = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// Longer than a page, so that the prefix cache has something to keep.
constexpr const char* story =
    "Nobody in the village could say why the old lighthouse keeper had left, but on "
    "the morning after the storm";

ModelOptions on_cpu(const char* kernels, int threads, const char* instructions = "auto") {
    ModelOptions options{.model = smollm2, .context = 512, .cache_tokens = 2048};
    options.backend.kernels = kernels;
    options.backend.device = "cpu";
    options.backend.instructions = instructions;
    options.backend.threads = threads;
    return options;
}

/// The distinct replies to copies of one prompt.
struct Census {
    /// Sends `count` more copies, with a random other request after about every `neighbour_every`.
    void send(LoadedModel& loaded, const SchedulerOptions& options, int count, int neighbour_every) {
        const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
        const std::vector<Token> prompt = loaded.tokenizer.encode(story);
        std::vector<Job> jobs;
        for (int copy = 0; copy < count; ++copy) {
            jobs.push_back({prompt, 12, {.logprobs = true, .alternatives = 5}, below(4)});
            if (neighbour_every == 0 || below(neighbour_every) != 0) continue;
            jobs.push_back({kernels::seeded_tokens(random(), 1 + below(24), loaded.config.shape.vocabulary),
                            1 + below(8),
                            {.temperature = 1, .seed = random()},
                            below(2)});
        }
        Scheduler scheduler(*loaded.model, options);
        const std::vector<Recorder> replies = run_jobs(scheduler, jobs);
        for (std::size_t job = 0; job < jobs.size(); ++job) {
            if (jobs[job].prompt == prompt) count_in(replies[job]);
        }
    }

    void count_in(const Recorder& reply) {
        QCOMPARE(reply.choices.size(), 12U);
        std::vector<Token> tokens;
        std::vector<float> scores;
        for (const kernels::Choice& choice : reply.choices) {
            tokens.push_back(choice.chosen.token);
            for (const kernels::ScoredToken& each : choice.alternatives) scores.push_back(each.logprob);
        }
        outputs.insert(tokens);
        logprobs.insert(scores);
        ++copies;
        from_cache += reply.cached_tokens > 0 ? 1 : 0;
    }

    void print(const char* what) const {
        qInfo("%s: %d copies, %zu outputs, %zu logprob vectors", what, copies, outputs.size(),
              logprobs.size());
    }

    std::mt19937_64 random{1};
    int copies = 0;
    int from_cache = 0;
    std::set<std::vector<Token>> outputs;
    std::set<std::vector<float>> logprobs;
};

}  // namespace

class Smollm2Test : public QObject {
    Q_OBJECT

    std::unique_ptr<LoadedModel> loaded_;

private slots:
    void initTestCase() {
        try {
            ModelFiles(smollm2, "main").require("model.safetensors");
        } catch (const std::runtime_error& error) {
            skip_all(std::string("the real model is not available: ") + error.what());
        }
        loaded_ = std::make_unique<LoadedModel>(on_cpu("invariant", 2));
    }

    // From tokenizers 0.23.3. The vocabulary has no byte 4.
    void token_ids_equal_the_references() {
        using Ids = std::vector<Token>;
        QCOMPARE(loaded_->tokenizer.encode("It's 2024:  naïve 😀\n\n\tx"),
                 (Ids{1589, 506, 216, 34, 32, 34, 36, 42, 216, 15486, 46494, 40303, 218, 1116, 197, 104}));
        QCOMPARE(loaded_->tokenizer.encode("a\004b \u180e c"), (Ids{81, 82, 15822, 250, 232, 265}));
    }

    // From transformers 5.27.1 at fp32. The tolerance is bf16's error.
    void a_chat_reply_follows_the_reference() {
        const std::vector<Token> prompt = loaded_->tokenizer.encode(
            loaded_->chat_template.value().render({{"user", "What is the capital of France?"}}));
        QCOMPARE(prompt, (std::vector<Token>{1,    9690, 198,   2683, 359,  253,  5356, 5646,  11173, 3365,
                                             3511, 308,  34519, 28,   7018, 411,  407,  19712, 8182,  2,
                                             198,  1,    4093,  198,  1780, 314,  260,  3575,  282,   4649,
                                             47,   2,    198,   1,    520,  9531, 198}));
        const std::vector<kernels::ScoredToken> expected{{504, -0.1849},  {3575, -0.0028}, {282, -0.0141},
                                                         {4649, -0.0011}, {314, -0.0351},  {7042, -0.0128},
                                                         {30, -0.2539}};
        Scheduler scheduler(*loaded_->model, {});
        const Recorder reply = run_jobs(scheduler, {{prompt, 7}})[0];
        for (std::size_t index = 0; index < expected.size(); ++index) {
            QCOMPARE(reply.choices.at(index).chosen.token, expected[index].token);
            CHECK_NEAR(reply.choices[index].chosen.logprob / expected[index].logprob, 1, 0.25);
        }
    }

    void invariant_gives_one_reply_under_any_load() {
        Census census;
        census.send(*loaded_, {1, 256, false}, 2, 0);
        census.send(*loaded_, {4, 7, true}, 12, 1);
        census.send(*loaded_, {16, 33, false}, 30, 2);
        for (const kernels::InstructionSet* set : kernels::supported_instruction_sets()) {
            const bool slow = set == &kernels::portable_instructions;
            LoadedModel other(on_cpu("invariant", 3, set->name));
            census.send(other, {8, 64, true}, slow ? 1 : 20, slow ? 0 : 2);
        }
        ModelOptions cramped = on_cpu("invariant", 1);
        cramped.cache_tokens = 96;  // forces eviction and preemption
        LoadedModel one_thread(cramped);
        census.send(one_thread, {}, 10, 1);
        census.send(*loaded_, {}, 200 - census.copies, 3);

        census.print("invariant");
        QVERIFY(census.from_cache > 0 && census.from_cache < census.copies);
        QCOMPARE(census.outputs.size(), 1U);
        QCOMPARE(census.logprobs.size(), 1U);
    }

    void standard_varies_with_load_alone() {
        LoadedModel standard(on_cpu("standard", 2));
        Census alone;
        alone.send(standard, {1, 256, false}, 3, 0);
        alone.print("standard, alone");
        QCOMPARE(alone.logprobs.size(), 1U);

        Census loaded;
        loaded.send(standard, {64, 256, false}, 40, 2);
        loaded.print("standard, under load");
        QVERIFY(loaded.logprobs.size() > 1);
    }

    void a_gpu_gives_one_reply_and_a_cpu_replays_it() {
        try {
            kernels::open_gpu();
        } catch (const std::runtime_error& error) {
            SKIP_TEST(error.what());
        }
        LoadedModel invariant({.model = smollm2, .backend = {.device = "cuda"}});
        const std::string arithmetic = invariant.model->backend_info().arithmetic;
        LoadedModel replay({.model = smollm2, .backend = {.kernels = "replay", .arithmetic = arithmetic}});
        LoadedModel standard({.model = smollm2, .backend = {.kernels = "standard", .device = "cuda"}});
        Census fixed;
        Census varying;
        for (const SchedulerOptions& options :
             {SchedulerOptions{1, 7, true}, {8, 33, false}, {64, 256, false}, {}}) {
            fixed.send(invariant, options, 250, 2);
            varying.send(standard, options, 250, 2);
        }
        fixed.print("invariant on the GPU");
        varying.print("standard on the GPU");
        QCOMPARE(fixed.logprobs.size(), 1U);
        fixed.send(replay, {}, 1, 0);
        QCOMPARE(fixed.logprobs.size(), 1U);
        QCOMPARE(fixed.outputs.size(), 1U);
    }
};

ISOPROBE_TEST(Smollm2Test)
#include "smollm2_test.moc"
