// Budgets without labels, held to the rates that they state. ISOPROBE_TEST_SEEDS=N repeats each N times.
#include <fmt/format.h>

#include "tests/analysis/noisy_service.h"
#include "tests/analysis/unlabelled_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class AgreementSimulationTest : public QObject {
    Q_OBJECT
    using System = std::function<std::string(Random&, int case_index, bool in_burst)>;

    /// Writes budgets from two routes of 40 cases, and gates five unchanged runs by each.
    static void check_false_alarms(const char* name, int rollouts, const System& system) {
        const int budgets = trials_of(6);
        double stated = 0;
        int failed = 0;
        for (int seed = 0; seed < budgets; ++seed) {
            Random random(seed);
            bool in_burst = false;
            const auto script = [&](int, int index, int) {
                if (index == 0) in_burst = random.uniform() < 0.1;
                return said(system(random, index, in_burst));
            };
            const Run run = unlabelled(2, 40, rollouts).run(script);
            const Analysis analysis = analyse(run, Depth::Live);
            const Calibration& calibration = analysis.evals[0].calibration;
            ScriptedRun later = held_to_file_of(run);
            if (calibration.gate) later.eval().agreement_gates = {{"default", *calibration.gate}};
            for (int repeat = 0; repeat < 5; ++repeat) {
                stated += analysis.false_alarms.value().total();
                failed += int{analyse(later.run(script), Depth::Live).verdict() != Verdict::Pass};
            }
        }
        qInfo("%s: stated %.2f%%, failed %d of %d", name, 20 * stated / budgets, failed, 5 * budgets);
        QVERIFY(failed <= stated + 2.6 * std::sqrt(stated));
    }

    static std::string invoice(Random& random, int /*index*/, bool /*in_burst*/) {
        return fmt::format("{{\"note\": {}, \"total\": {}}}", random.next() % 4,
                           random.uniform() < 0.01 ? 1000 : 100);
    }

private slots:
    void every_case_strays_now_and_then() {
        check_false_alarms("5% stray", 50, [](Random& random, int, bool) {
            return random.uniform() < 0.05 ? "stray" : "usual";
        });
    }

    void some_cases_are_a_toss_up() {
        check_false_alarms("toss-ups", 50, [](Random& random, int index, bool) {
            return index < 8 && random.uniform() < 0.5 ? "heads" : "tails";
        });
    }

    void one_rollout_in_ten_is_bad() {
        check_false_alarms("bursts", 50, [](Random& random, int, bool in_burst) {
            return random.uniform() < (in_burst ? 0.15 : 0.03) ? "stray" : "usual";
        });
    }

    void new_answers_keep_coming() {
        const System long_tail = [](Random& random, int, bool) {
            return random.uniform() < 0.2 ? std::to_string(int(1 / (0.01 + random.uniform()))) : "usual";
        };
        check_false_alarms("long tail", 50, long_tail);
    }

    void a_field_has_no_usual_value() {
        check_false_alarms("noisy field", 50, invoice);
        check_false_alarms("noisy field, 10 rollouts", 10, invoice);
    }
};

ISOPROBE_TEST(AgreementSimulationTest)
#include "agreement_simulation_test.moc"
