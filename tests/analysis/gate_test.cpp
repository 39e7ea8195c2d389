#include "engine/analysis/gate/gate.h"

#include "engine/analysis/statistics/gate_errors.h"
#include "engine/analysis/statistics/rollout_rates.h"
#include "tests/support/scripted_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class GateTest : public QObject {
    Q_OBJECT

    /// Of 100 cases × 10 rollouts, `wrong` replies fail and `missing` more never come.
    static EvalResult gated(double gate, int wrong, int missing) {
        ScriptedRun scripted(1, 100, 10);
        scripted.eval().pass_rates["default"] = gate;
        return scripted.result([&](int, int index, int rollout) -> std::optional<Reply> {
            const int place = rollout * 100 + index;
            if (place >= 1000 - missing) return std::nullopt;
            return said(place < wrong ? "wrong" : "right");
        });
    }

private slots:
    void gives_the_check_values_of_an_independent_simulation() {
        const std::vector rates{.96, .95, .97, .94, .96, .98, .93, .96, .95, .97};
        CHECK_NEAR(rollout_variance(rates, 100), 0.00023333, 1e-8);
        CHECK_NEAR(dataset_interval(rates, 100)->high - mean_of(rates), 0.011927, 1e-6);
        QCOMPARE(recommended_gate(percentile(rates, 10)), 0.91);
        QVERIFY(gate_false_alarm({rates, 100, 0.015}, {}, 0.91, 10) < 0.001);
        CHECK_NEAR(drop_caught_by_gate({rates, 100}, 0.91, 10), 0.055949, 1e-6);
    }

    void recommends_and_compares_exactly_at_every_cent() {
        QCOMPARE(recommended_gate(0.921), 0.90);
        for (int cents = 2; cents <= 100; ++cents) {
            QVERIFY(recommended_gate(cents / 100.0) == (cents - 2) / 100.0);
            QCOMPARE(judge_rate(cents * 10, 0, 1000, cents / 100.0), CheckResult::Held);
            QCOMPARE(judge_rate(cents * 10 - 1, 0, 1000, cents / 100.0), CheckResult::Broken);
        }
    }

    void a_missing_reply_is_neither_a_pass_nor_a_failure() {
        QCOMPARE(gated(0.95, 40, 10).gate.verdict, Verdict::Pass);
        QCOMPARE(gated(0.95, 45, 10).gate.verdict, Verdict::Inconclusive);
        QCOMPARE(gated(0.95, 51, 500).gate.verdict, Verdict::Fail);
        QCOMPARE(gated(0.5, 0, 20).gate.verdict, Verdict::Pass);
        QCOMPARE(gated(0.5, 0, 21).gate.verdict, Verdict::Inconclusive);
        QCOMPARE(gated(0.5, 0, 21).routes[0].pass_rate.mean.value(), 1.0);
        QCOMPARE(gated(0.5, 0, 21).routes[0].pass_rate.per_rollout.size(), 9U);
        QVERIFY(!gated(0.5, 0, 1000).routes[0].pass_rate.mean);
    }

    void routes_are_never_pooled() {
        ScriptedRun scripted(2, 10, 5);
        scripted.eval().pass_rates["default"] = 0.9;
        const EvalResult result = scripted.result(
            [](int route, int index, int) { return said(route == 1 && index < 2 ? "wrong" : "right"); });
        QCOMPARE(result.gate.reasons,
                 std::vector<std::string>{"b passed 40 of 50 replies, under its gate of 0.9"});
    }

    void a_case_floor_holds_every_case() {
        ScriptedRun scripted(1, 10, 5);
        scripted.eval().case_floor = 0.8;
        const auto failing = [&](int rollouts) {
            return scripted
                .result([&](int, int index, int rollout) {
                    return said(index == 6 && rollout < rollouts ? "wrong" : "right");
                })
                .gate;
        };
        QCOMPARE(failing(1).verdict, Verdict::Pass);
        CHECK_CONTAINS(failing(2).reasons.at(0), "1 case under the case floor of 0.8 (7)");
    }

    void pass_hat_can_be_gated() {
        ScriptedRun scripted(1, 4, 4);
        scripted.eval().pass_hat_k = 2;
        const auto verdict = [&](double gate, const std::optional<Reply>& odd_one) {
            scripted.eval().pass_hat_gate = gate;
            return scripted
                .result([&](int, int index, int rollout) {
                    return index + rollout == 0 ? odd_one : said("right");
                })
                .gate.verdict;
        };
        QCOMPARE(verdict(0.875, said("wrong")), Verdict::Pass);  // (3 + C(3,2) / C(4,2)) / 4
        QCOMPARE(verdict(0.88, said("wrong")), Verdict::Fail);
        QCOMPARE(verdict(0.88, std::nullopt), Verdict::Inconclusive);
    }

    void one_rollout_cannot_pass_for_deterministic() {
        ScriptedRun scripted(2, 50, 1);
        scripted.suite.determinism.required = true;
        const EvalResult result = scripted.result([](int, int, int) { return said("right"); });
        QCOMPARE(result.gate.verdict, Verdict::Inconclusive);
        QCOMPARE(result.unknown, (std::vector{0, 1}));
        QVERIFY(result.compatible.empty() && !result.routes[0].identical[Level::Bytes] &&
                !result.routes[0].pass_rate.budget);
    }

    void silence_is_neither_deterministic_nor_a_budget() {
        const EvalResult result = ScriptedRun(1, 5, 5).result([](int, int, int) { return said(""); });
        QCOMPARE(result.unknown, std::vector{0});
        QVERIFY(!result.calibration.gate);
    }

    void a_missing_reply_takes_its_cases_rate() {
        const EvalResult result =
            ScriptedRun(1, 10, 3).result([](int, int index, int rollout) -> std::optional<Reply> {
                if (index == 0 && rollout == 2) return std::nullopt;
                return said(index == 0 && rollout == 0 ? "wrong" : "right");
            });
        QCOMPARE(result.routes[0].pass_rate.per_rollout, (std::vector{0.9, 1.0, 0.95}));
        QCOMPARE(result.routes[0].pass_hat, (std::vector{0.95, 0.9, 0.9}));
    }

    // scipy.stats.binomtest(18, 20).proportion_ci()
    void the_interval_for_new_cases_is_clopper_pearsons() {
        const EvalResult result = ScriptedRun(1, 20, 2).result(
            [](int, int index, int) { return said(index < 2 ? "wrong" : "right"); });
        CHECK_NEAR(result.routes[0].pass_rate.new_cases->low, 0.683017, 1e-6);
        CHECK_NEAR(result.routes[0].pass_rate.new_cases->high, 0.987651, 1e-6);
    }

    void warns_when_rollouts_move_together() {
        const auto unsteady = [](bool together) {
            return ScriptedRun(1, 40, 10)
                .result([&](int, int index, int rollout) {
                    return said(index < 20 && rollout == (together ? 3 : index % 10) ? "wrong" : "right");
                })
                .routes[0]
                .pass_rate.unsteady;
        };
        QVERIFY(unsteady(true) && !unsteady(false));
    }
};

ISOPROBE_TEST(GateTest)
#include "gate_test.moc"
