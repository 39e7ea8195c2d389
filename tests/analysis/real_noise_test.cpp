// False failures on the noise of real models: the runs of Atil et al., "LLM Stability", resampled into
// baselines and reruns.
#include "engine/analysis/changes/baseline_summary.h"
#include "engine/analysis/changes/comparison.h"
#include "engine/analysis/gate/false_alarm_shares.h"
#include "engine/analysis/sequential/sequential_replay.h"
#include "engine/import/import.h"
#include "engine/store/run_reader.h"
#include "tests/analysis/noisy_service.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class RealNoiseTest : public QObject {
    Q_OBJECT
    Random random_{1};
    std::vector<Run> labelled_, unlabelled_;

    static Run imported(const std::string& file, const std::string& task, const std::string& extract,
                        bool has_labels) {
        const Scratch folder;
        ImportOptions options{{public_data("llm-stability/" + file)},
                              {{"case", "rubric_id"}, {"rollout", "run"}, {"output", "response"}},
                              {{"task", task}}};
        if (has_labels) {
            options.columns["expected"] = "gt";
            options.eval.extract = extract;
            options.eval.extract_expected = R"(\w+)";
        }
        import_run(options, folder.path("run.isoprobe"));
        return RunReader(folder.path("run.isoprobe")).take();
    }

    /// Each reply is one that its case really got. With `keeps_rollouts`, a rollout is a whole recorded one.
    Run resampled(const Run& recorded, const Suite& suite, int rollouts, bool keeps_rollouts) {
        Run run = blank_run(suite);
        run.state = RunState::Finished;
        run.texts = recorded.texts;
        run.attributes = recorded.attributes;
        const Grid& from = recorded.grids[0][0];
        Grid& grid = run.grids[0][0];
        grid.widen(rollouts - grid.rollouts);
        for (int rollout = 0; rollout < rollouts; ++rollout) {
            const std::uint64_t whole = random_.next();
            for (int index = 0; index < grid.cases; ++index) {
                const auto source =
                    static_cast<int>((keeps_rollouts ? whole : random_.next()) % from.rollouts);
                (grid.cells[grid.index(index, rollout)] = from.at(index, source)).attributes = 0;
            }
        }
        return run;
    }

    /// The route answers as in one recorded run at a time. It moves to any of them after a pause, and after
    /// as many requests as a rollout has.
    SequentialStanding gate_in_time(const Run& recorded, Run run) {
        const Grid& from = recorded.grids[0][0];
        Grid& grid = run.grids[0][0];
        std::ranges::fill(grid.cells, Outcome());
        const std::uint64_t seed = random_.next();
        for (int source = 0, left = 0;;) {
            SequentialStanding standing = replay_sequential(run, seed).at(0);
            if (standing.is_over || standing.unanswered.empty()) return standing;
            if (standing.pause_began_us) left = 0;
            for (const auto& [index, rollout, attempts] : standing.unanswered) {
                if (left-- == 0)
                    std::tie(source, left) =
                        std::pair(static_cast<int>(random_.next() % from.rollouts), grid.cases - 1);
                (grid.cells[grid.index(index, rollout)] = from.at(index, source)).attributes = 0;
            }
        }
    }

    static Suite with_rollouts(Suite suite, int rollouts) {
        suite.evals[0].rollouts = rollouts;
        return suite;
    }

    struct Counts {
        int runs = 0, budget_failed = 0, comparison_failed = 0, sequential_failed = 0, undecided = 0,
            comparison_open = 0;
        double stated = 0, requests = 0, fixed_requests = 0;
    };

    void gate_reruns(const Run& recorded, bool keeps_rollouts, Counts& counts) {
        constexpr int enough_for_any_trial = 100;
        const Suite plain = with_rollouts(*recorded.suite, 10);
        const Run calibration = resampled(recorded, with_rollouts(plain, 50), 50, keeps_rollouts);
        const Analysis analysis = analyse(calibration, Depth::Live);
        Suite suite = plain;
        Eval& eval = suite.evals[0];
        Gates& gates = eval.is_scored() ? eval.pass_rates : eval.agreement_gates;
        gates = {{"default", analysis.evals[0].calibration.gate.value()}};
        eval.baseline_file = "e.baseline.json";
        eval.baseline = summarise_as_baseline(calibration, 0);
        const auto rerun = [&](const Suite& of, int rollouts) {
            return resampled(recorded, of, rollouts, keeps_rollouts);
        };

        ++counts.runs;
        counts.stated += analysis.false_alarms.value().total();
        counts.budget_failed += int{analyse(rerun(suite, 10), Depth::Live).verdict() != Verdict::Pass};
        const Verdict compared = compare(rerun(plain, 10), rerun(plain, 10)).verdict();
        counts.comparison_failed += int{compared == Verdict::Fail};
        counts.comparison_open += int{compared == Verdict::Inconclusive};
        const SequentialStanding standing =
            keeps_rollouts ? gate_in_time(recorded, rerun(suite, enough_for_any_trial))
                           : replay_sequential(rerun(suite, enough_for_any_trial), random_.next()).at(0);
        counts.sequential_failed += int{standing.finding.outcome == SequentialFinding::Outcome::Regressed};
        counts.undecided += int{standing.finding.outcome == SequentialFinding::Outcome::Undecided};
        counts.requests += standing.requests;
        counts.fixed_requests += 10.0 * static_cast<double>(eval.cases.size());
    }

    void check_false_failures(const std::vector<Run>& recordings, bool keeps_rollouts) {
        Counts counts;
        for (const Run& recorded : recordings) {
            for (int trial = 0; trial < trials_of(2); ++trial) gate_reruns(recorded, keeps_rollouts, counts);
        }
        qInfo(
            "of %d: the budget failed %d (stated %.1f%%), compare %d (%d inconclusive), sequential %d "
            "(%d undecided) on %.0f%% of the requests",
            counts.runs, counts.budget_failed, 100 * counts.stated / counts.runs, counts.comparison_failed,
            counts.comparison_open, counts.sequential_failed, counts.undecided,
            100 * counts.requests / counts.fixed_requests);
        QVERIFY(counts.budget_failed <= most_by_chance(counts.stated));
        QVERIFY(counts.comparison_failed <= most_by_chance(most_false_alarms * counts.runs));
        QVERIFY(counts.sequential_failed + counts.undecided <=
                most_by_chance(sequential_false_alarm * counts.runs));
    }

private slots:
    void initTestCase() {
        if (public_data("llm-stability").empty()) skip_all("the public data llm-stability is not here");
        for (const bool has_labels : {true, false}) {
            std::vector<Run>& runs = has_labels ? labelled_ : unlabelled_;
            runs.push_back(
                imported("gpt35-navigate-10runs.csv", "navigate", "answer is (Yes|No)", has_labels));
            for (const char* task :
                 {"college_mathematics", "high_school_european_history", "logical_deduction", "navigate",
                  "professional_accounting", "public_relations", "ruin_names"})
                runs.push_back(imported("gpt4o-json-7tasks-5runs.csv", task, "/Answer", has_labels));
        }
    }

    void pass_rates_by_case() { check_false_failures(labelled_, false); }
    void pass_rates_by_whole_rollouts() { check_false_failures(labelled_, true); }
    void agreement_by_case() { check_false_failures(unlabelled_, false); }
    void agreement_by_whole_rollouts() { check_false_failures(unlabelled_, true); }
};

ISOPROBE_TEST(RealNoiseTest)
#include "real_noise_test.moc"
