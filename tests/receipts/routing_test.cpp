#include <random>

#include "engine/base/files.h"
#include "engine/routing/routing_report.h"
#include "tests/receipts/regions.h"
#include "tests/support/scripted_run.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class RoutingTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Regions> lab_;

private slots:
    void initTestCase() { lab_ = std::make_unique<Regions>(); }

    void prices_the_misses_of_a_stable_but_different_route() {
        ScriptedRun script(3, 4, 2);
        script.suite.routes[2].share = 0.2;
        const EvalResult result = script.result(
            [](int route, int index, int) { return said(route == 2 && index == 0 ? "wrong" : "right"); });
        const Routing routing = analyse_routing(script.suite, result, {{0, 0.001}, {1, 0.001}, {2, 0.003}});
        QCOMPARE(routing.agreement[0][2], 0.75);
        const CacheForecast cache = routing.cache.value();
        CHECK_NEAR(cache.as_routed.rate, 2 * 0.8 * 0.2 * 0.25, 1e-12);
        CHECK_NEAR(cache.as_routed.cost.value(), 1e6 * 0.8 * 0.2 * 0.25 * (0.001 + 0.003), 1e-6);
        QVERIFY(cache.restricted.value().rate == 0 && cache.saving == cache.as_routed.cost);
        QCOMPARE(cache_sentences(script.suite, cache).at(2),
                 "Kept to a and b, it would have had no miss in this run, which saves 160.00.");
        QVERIFY(!analyse_routing(script.suite, result, {{0, 0.001}}).cache.value().as_routed.cost);
    }

    void the_miss_rate_is_that_of_a_simulated_cache() {
        ScriptedRun script(2, 20, 200);
        script.suite.routes[0].share = 0.7;
        std::mt19937 random(1);
        const auto chance = [&](double share) { return std::bernoulli_distribution(share)(random); };
        const auto reply = [&](int route, int index) {
            return chance(index % 2 == 0 ? 0 : 0.1 + 0.5 * route) ? "wrong" : "right";
        };
        const EvalResult result =
            script.result([&](int route, int index, int) { return said(reply(route, index)); });
        int misses = 0;
        for (int lookup = 0; lookup < 100'000; ++lookup) {
            const std::string stored = reply(int{chance(0.3)}, lookup);
            misses += int{stored != reply(int{chance(0.3)}, lookup)};
        }
        const CacheForecast cache = analyse_routing(script.suite, result, {}).cache.value();
        CHECK_NEAR(cache.as_routed.rate, misses / 1e5, 0.01);
        QCOMPARE(cache.restricted.value().shares, (std::map<int, double>{{0, 1}}));
        QCOMPARE(pair_verdict(result, result.pairs[0]), "real difference");
    }

    void noise_and_outages_are_not_differences() {
        const ScriptedRun script(3, 4, 10);
        const EvalResult result = script.result([](int route, int index, int rollout) {
            return route == 2 ? std::nullopt
                              : std::optional(said((route + index + rollout) % 3 == 0 ? "wrong" : "right"));
        });
        QCOMPARE(pair_verdict(result, result.pairs[0]), "within noise");
        QCOMPARE(pair_verdict(result, result.pairs[1]), "no replies");
        QCOMPARE(analyse_routing(script.suite, result, {}).cache.value().left_out, std::vector{2});
    }

    void the_report_shows_pairs_and_finds_outputs() {
        lab_->eu.serve("m2", "\x1b[31m it's $(odd)");
        const QString run = qt(lab_->test());
        CHECK_CONTAINS(lab_->run({"report", run}).out, "us / eu  real difference         66.7%");
        CHECK_CONTAINS(lab_->run({"report", run, "--json"}).out, "\"cache\":{\"miss_rate\":0.148148");
        const Result found = lab_->run({"report", run, "--find", "it's $(odd)"});
        CHECK_CONTAINS(found.out, "came from eu, and never from us and ap");
        QVERIFY(found.out.find('\x1b') == std::string::npos);
        lab_->eu.serve("m1");
        lab_->test();
        CHECK_CONTAINS(lab_->run({"report", ".isoprobe/runs", "--find", "c2", "--json"}).out,
                       "\"other_routes\":[],\"runs\":2");
        CHECK_CONTAINS(lab_->run({"report", run, "--find", "never said"}).out, "No route gave");
    }
};

ISOPROBE_TEST(RoutingTest)
#include "routing_test.moc"
