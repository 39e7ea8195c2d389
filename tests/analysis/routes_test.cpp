#include "engine/base/random.h"
#include "tests/support/scripted_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class RoutesTest : public QObject {
    Q_OBJECT
    using Finding = RoutePair::Finding;

    /// Three routes of 100 × 10 with 37 flaky cases. In `bursts`, one rollout in ten goes bad as a whole.
    static EvalResult noisy(std::uint64_t seed, bool bursts, int switched_cases) {
        Random random(seed);
        bool in_burst = false;
        return ScriptedRun(3, 100, 10).result([&](int route, int index, int) {
            if (index == 0) in_burst = bursts && random.uniform() < 0.1;
            if (route == 2 && index >= 100 - switched_cases) return said("switched");
            return said(random.uniform() < (index < 37 ? 0.2 : 0) + (in_burst ? 0.12 : 0) ? "wrong"
                                                                                          : "right");
        });
    }

private slots:
    void groups_stable_routes_and_names_the_rest() {
        const EvalResult result = ScriptedRun(6, 4, 5).result([](int route, int index,
                                                                 int rollout) -> std::optional<Reply> {
            if (route == 5 && index == 0) return std::nullopt;
            return said((route == 0 && index == 2) || (route == 4 && index == 1 && rollout == 1) ? "other"
                                                                                                 : "right");
        });
        QCOMPARE(result.compatible, (std::vector<std::vector<int>>{{1, 2, 3}, {0}}));
        QCOMPARE(result.divergent, (std::vector{0, 4}));
        QCOMPARE(result.unknown, std::vector{5});
        QCOMPARE(result.pairs[0].finding, Finding::Differs);
        QCOMPARE(result.pairs[0].cases, std::vector{2});
        QVERIFY(result.pairs[0].is_deterministic);
        QCOMPARE(result.routes[1].repeat_bound.value(), 3.0 / 16);
    }

    void a_tie_goes_to_the_higher_pass_rate() {
        const EvalResult result = ScriptedRun(2, 2, 2).result(
            [](int route, int, int) { return said(route == 0 ? "wrong" : "right"); });
        QCOMPARE(result.divergent, std::vector{0});
        QVERIFY(result.largest_group_tied && result.outliers.empty());
    }

    void equal_noise_is_rarely_called_a_difference() {
        for (const bool bursts : {false, true}) {
            int alarms = 0;
            for (int seed = 0; seed < 200; ++seed)
                alarms += int{std::ranges::count(noisy(seed, bursts, 0).pairs, Finding::Differs,
                                                 &RoutePair::finding) > 0};
            QVERIFY2(alarms <= 18,
                     qPrintable(QString::number(alarms)));  // 5% of 200, and 2.6 standard deviations
        }
    }

    void many_routes_are_each_compared_with_the_others_as_a_group() {
        const auto among_forty = [](std::uint64_t seed, int odd_routes) {
            Random random(seed);
            return ScriptedRun(40, 30, 10).result([&](int route, int index, int) {
                if (route < odd_routes && index < 3) return said("switched");
                return said(random.uniform() < 0.1 ? "wrong" : "right");
            });
        };
        QCOMPARE(among_forty(1, 1).outliers, std::vector{0});
        const EvalResult third_broken = among_forty(2, 13);
        QCOMPARE(third_broken.outliers.size(), 13U);
        QCOMPARE(third_broken.outliers.back(), 12);
        QCOMPARE(third_broken.pairs[0].finding, Finding::NotCompared);
        QVERIFY(among_forty(3, 20).outliers.empty());
        int alarms = 0;
        for (int seed = 0; seed < 20; ++seed)
            alarms += int{
                std::ranges::count(among_forty(seed, 0).pairs, Finding::Differs, &RoutePair::finding) > 0};
        QVERIFY2(alarms <= 3, qPrintable(QString::number(alarms)));
    }

    void finds_the_route_and_cases_that_stand_out_of_the_noise() {
        const EvalResult result = noisy(1, false, 2);
        QCOMPARE(result.divergent, (std::vector{0, 1, 2}));
        QCOMPARE(result.outliers, std::vector{2});
        QCOMPARE(result.pairs[1].cases, (std::vector{98, 99}));
    }

    void compares_free_text_that_never_repeats() {
        Random random(5);
        const EvalResult result = ScriptedRun(3, 4, 10).result([&](int route, int, int) {
            std::string text = route == 1 ? "Let me think about it." : "Here is the answer.";
            for (int word = 0; word < 12; ++word) text += " w" + std::to_string(random.next() % 40);
            return said(text);
        });
        QCOMPARE(result.routes[0].pairwise_agreement[Level::Bytes].value(), 0.0);
        QCOMPARE(result.outliers, std::vector{1});
    }

    void says_when_the_test_could_not_have_found_anything() {
        const auto finding = [](int routes) {
            return ScriptedRun(routes, 5, 5)
                .result([](int route, int, int rollout) {
                    return said(std::to_string(route) + " x " + std::to_string(rollout));
                })
                .pairs[0]
                .finding;
        };
        QCOMPARE(finding(2), Finding::Differs);
        QCOMPARE(finding(5), Finding::TooFewRollouts);
    }

    void errors_do_not_make_a_route_differ() {
        const EvalResult result =
            ScriptedRun(2, 20, 10).result([](int route, int index, int rollout) -> std::optional<Reply> {
                if (route == 1 && index < 10) return std::nullopt;
                return said(index < 10 && (index + rollout) % 3 == 0 ? "wrong" : "right");
            });
        QCOMPARE(result.pairs[0].finding, Finding::NoDifferenceFound);
    }
};

ISOPROBE_TEST(RoutesTest)
#include "routes_test.moc"
