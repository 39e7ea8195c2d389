// Seeded simulations of the rules' error rates. The expected values come from an independent NumPy
// simulation of the same worlds; each tolerance is about three standard errors.
#include <numeric>

#include "engine/analysis/changes/comparison.h"
#include "engine/analysis/gate/gate.h"
#include "engine/analysis/statistics/gate_errors.h"
#include "engine/analysis/statistics/rollout_rates.h"
#include "engine/base/random.h"
#include "tests/support/scripted_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class SimulationTest : public QObject {
    Q_OBJECT
    using Chances = std::vector<double>;
    enum class Load { Steady, Bursts, CorrelatedBursts };
    Random random_{1};

    /// 12% flaky, 2% always wrong, and the rest always right.
    static Chances typical(int cases) {
        const int flaky = static_cast<int>(std::lround(0.12 * cases));
        Chances chances(cases, 1);
        for (int i = 0; i < flaky; ++i) chances[i] = 0.3 + 0.65 * i / (flaky - 1);
        std::fill_n(chances.begin() + flaky, std::lround(0.02 * cases), 0);
        return chances;
    }

    static Chances scaled(Chances chances, double factor) {
        for (double& chance : chances) chance *= factor;
        return chances;
    }

    /// The share of its passes that each rollout loses. A burst hits one in ten; spells last five on average.
    std::vector<double> losses(int rollouts, Load load) {
        std::vector<double> lost(rollouts);
        for (int i = 0; i < rollouts && load != Load::Steady; ++i) {
            const double chance = load == Load::Bursts || i == 0 ? 0.1 : (lost[i - 1] > 0 ? 0.8 : 1.0 / 45);
            lost[i] = random_.uniform() < chance ? 0.12 : 0;
        }
        return lost;
    }

    std::vector<double> rates(const Chances& chances, int rollouts, Load load = Load::Steady) {
        std::vector<double> drawn = losses(rollouts, load);
        for (double& rate : drawn) {
            int passes = 0;
            for (const double chance : chances) passes += int{random_.uniform() < chance * (1 - rate)};
            rate = passes / static_cast<double>(chances.size());
        }
        return drawn;
    }

    bool fails_gate(const Chances& chances, double gate, Load load = Load::Steady) {
        const int planned = gate_rollouts * static_cast<int>(chances.size());
        return judge_rate(
                   static_cast<int>(std::lround(mean_of(rates(chances, gate_rollouts, load)) * planned)), 0,
                   planned, gate) == CheckResult::Broken;
    }

    Run drawn_run(const Chances& chances, int rollouts, Load load = Load::Steady) {
        const std::vector<double> lost = losses(rollouts, load);
        return ScriptedRun(1, static_cast<int>(chances.size()), rollouts)
            .run([&](int, int index, int rollout) {
                return said(random_.uniform() < chances[index] * (1 - lost[rollout]) ? "right" : "wrong");
            });
    }

    static double share(int trials, const std::function<double()>& trial) {
        double sum = 0;
        for (int i = 0; i < trials; ++i) sum += trial();
        return sum / trials;
    }

    double falls(const Chances& after, Load load = Load::Steady) {
        return share(2000, [&] {
            return p_of_fall({rates(typical(100), 10, load), 100}, rates(after, 10, load)) <= 0.03;
        });
    }

private slots:
    void init() { random_ = Random(1); }

    void a_detectable_drop_is_caught_four_times_in_five() {
        const Chances chances = typical(100);
        const auto dropped = [&](double drop) { return scaled(chances, 1 - drop / mean_of(chances)); };
        double drops = 0;
        const double by_gate = share(1000, [&] {
            const RolloutRates calibration{rates(chances, 50), 100};
            const double gate = recommended_gate(percentile(calibration.rates, 10));
            const double drop = drop_caught_by_gate(calibration, gate, 10);
            drops += drop / 1000;
            return fails_gate(dropped(drop), gate);
        });
        const double by_baseline = share(1000, [&] {
            const RolloutRates baseline{rates(chances, 50), 100};
            return p_of_fall(baseline, rates(dropped(drop_caught_by_test(baseline, 0.0075, 10)), 10)) <=
                   0.0075;
        });
        CHECK_NEAR(drops, 0.048, 0.001);
        CHECK_NEAR(by_gate, 0.805, 0.065);
        CHECK_NEAR(by_baseline, 0.805, 0.065);
    }

    void the_interval_covers_the_true_rate() {
        const auto coverage = [&](const Chances& chances, int rollouts, Load load) {
            const double truth = mean_of(chances) * (load == Load::Bursts ? 0.988 : 1);
            return share(1500, [&] {
                const Interval interval =
                    dataset_interval(rates(chances, rollouts, load), static_cast<int>(chances.size()))
                        .value();
                return interval.low <= truth && truth <= interval.high;
            });
        };
        for (const auto& [rollouts, under_bursts] : {std::pair{5, 0.91}, {10, 0.86}, {50, 0.94}}) {
            for (const Chances& chances : {typical(20), typical(100), Chances(100, 0.998)})
                QVERIFY(coverage(chances, rollouts, Load::Steady) >= 0.948 - 0.017);
            CHECK_NEAR(coverage(typical(100), rollouts, Load::Bursts), under_bursts, 0.035);
        }
    }

    void the_new_cases_interval_covers() {
        const Chances population = typical(1000);
        const double covered = share(1500, [&] {
            Chances sample(100);
            for (double& chance : sample) chance = population[random_.next() % population.size()];
            const Interval interval =
                analyse(drawn_run(sample, 5)).evals[0].routes[0].pass_rate.new_cases.value();
            return interval.low <= mean_of(population) && mean_of(population) <= interval.high;
        });
        QVERIFY2(covered >= 0.978 - 0.011, qPrintable(QString::number(covered)));
    }

    void the_unsteady_warning_fires_on_bursts() {
        const auto warned = [&](Load load) {
            return share(300, [&] {
                return analyse(drawn_run(typical(100), 50, load)).evals[0].routes[0].pass_rate.unsteady;
            });
        };
        CHECK_NEAR(warned(Load::Steady), 0.007, 0.015);
        CHECK_NEAR(warned(Load::Bursts), 0.99, 0.02);
        CHECK_NEAR(warned(Load::CorrelatedBursts), 0.69, 0.08);
    }

    void a_fall_is_told_from_noise() {
        QVERIFY(falls(typical(100)) <= 0.03 + 0.012);
        QVERIFY(falls(typical(100), Load::Bursts) <= 0.03 + 0.012);
        CHECK_NEAR(falls(scaled(typical(100), 0.98)), 0.55, 0.06);
    }

    void a_flakier_system_is_caught_at_an_equal_mean() {
        Chances shaky = typical(100);
        std::fill(shaky.begin() + 90, shaky.end(), 0.9);
        shaky[12] = shaky[13] = 0.5;
        const auto compared = [&](const Chances& after) {
            return compare(drawn_run(typical(100), 10), drawn_run(after, 10)).evals[0].routes[0];
        };
        CHECK_NEAR(share(400, [&] { return compared(shaky).flakier; }), 0.76, 0.07);
        CHECK_NEAR(share(600, [&] { return compared(typical(100)).verdict() == Verdict::Fail; }), 0.042,
                   0.025);
    }

    void two_broken_cases_of_a_deterministic_system_show_from_three_rollouts() {
        Chances before(100, 1);
        std::fill_n(before.begin(), 4, 0);
        Chances after = before;
        after[4] = after[5] = 0;
        QCOMPARE(compare(drawn_run(before, 3), drawn_run(after, 3)).verdict(), Verdict::Fail);
        QCOMPARE(compare(drawn_run(after, 3), drawn_run(before, 3)).verdict(), Verdict::Pass);
        const RouteComparison once = compare(drawn_run(before, 1), drawn_run(after, 3)).evals[0].routes[0];
        QVERIFY(once.single_rollout && once.p_fell == 0.25 && once.moved.size() == 2);
    }

    // A true rate of 0.935 against a gate of 0.945, where the 1.5% of errors all fall on would-be failures.
    void missing_failures_rarely_buy_a_pass() {
        const Chances chances = typical(100);
        const double passed = share(2000, [&] {
            const auto passes = static_cast<int>(std::lround(1000 * mean_of(rates(chances, 10))));
            return judge_rate(passes, 15, 1000, 0.945) == CheckResult::Held;
        });
        CHECK_NEAR(passed, 0.02, 0.012);
    }
};

ISOPROBE_TEST(SimulationTest)
#include "simulation_test.moc"
