// What must hold of any run, tried on seeded ones.
#include <algorithm>
#include <numeric>
#include <set>

#include "engine/analysis/statistics/rollout_rates.h"
#include "engine/base/random.h"
#include "engine/report/formats/json_report.h"
#include "tests/support/scripted_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

/// Routes that are stable or flaky, agree or not, and may lose replies.
struct RandomRun {
    Random random;
    int routes = 1 + below(4), cases = 1 + below(6), rollouts = 1 + below(8);
    ScriptedRun scripted{routes, cases, rollouts};
    std::map<std::array<int, 3>, std::optional<Reply>> replies;

    int below(int limit) { return static_cast<int>(random.next() % limit); }

    explicit RandomRun(int seed) : random(seed) {
        scripted.eval().pass_rates["default"] = below(5) / 4.0;
        const std::vector<std::string> texts{"right", "right ", "wrong", "[1]", "[1.0]", ""};
        for (int route = 0; route < routes; ++route) {
            const double flakiness = below(2) * random.uniform();
            const double loss = below(3) == 0 ? 0.2 : 0;
            const int usual = below(3) == 0 ? 2 : 0;
            for (int slot = 0; slot < cases * rollouts; ++slot) {
                auto& reply = replies[{route, slot % cases, slot / cases}];
                if (random.uniform() >= loss)
                    reply = said(texts[random.uniform() < flakiness ? below(6) : usual]);
            }
        }
    }

    Run run() const {
        return scripted.run([&](int route, int index, int rollout) {
            return replies.at({route, index, rollout});
        });
    }
    EvalResult result() const { return analyse(run()).evals[0]; }
};

std::vector<double> metrics_of(const RouteResult& route) {
    const Rate& rate = route.pass_rate;
    std::vector<double> metrics = rate.per_rollout;
    metrics.insert(metrics.end(), route.pass_hat.begin(), route.pass_hat.end());
    for (const Metric& metric :
         {rate.mean, rate.p10, rate.p5, rate.worst, route.repeat_bound, route.new_case_bound}) {
        if (metric) metrics.push_back(*metric);
    }
    for (const Level level : exact_levels) {
        for (const Metric& metric : {route.identical[level], route.pairwise_agreement[level]}) {
            if (metric) metrics.push_back(*metric);
        }
    }
    for (const std::optional<Interval>& interval : {rate.on_dataset, rate.new_cases}) {
        if (interval) metrics.insert(metrics.end(), {interval->low, interval->high});
    }
    if (route.pass_rate.budget)
        metrics.insert(metrics.end(), {route.pass_rate.budget->gate, route.pass_rate.budget->false_alarm});
    return metrics;
}

bool rises(const std::vector<double>& values) {
    return std::ranges::adjacent_find(values, [](double a, double b) { return !(a <= b + 1e-12); }) ==
           values.end();
}

void for_seeded_runs(const std::function<void(RandomRun&)>& check) {
    for (int seed = 0; seed < 60 && !QTest::currentTestFailed(); ++seed) {
        RandomRun run(seed);
        check(run);
        if (QTest::currentTestFailed()) qWarning("with seed %d", seed);
    }
}

void check_bounds(const RouteResult& route) {
    for (const double metric : metrics_of(route)) QVERIFY(rises({0, metric, 1}));
    QCOMPARE(route.ok + route.errors, route.planned);
    QVERIFY(rises({route.pass_hat.rbegin(), route.pass_hat.rend()}));
    const Rate& rate = route.pass_rate;
    if (rate.p10) QVERIFY(rises({*rate.worst, *rate.p5, *rate.p10}));
    if (rate.on_dataset)
        QVERIFY(rises({rate.on_dataset->low, mean_of(rate.per_rollout), rate.on_dataset->high}));
    if (rate.new_cases) QVERIFY(rises({rate.new_cases->low, route.pass_hat.at(0), rate.new_cases->high}));
    if (route.pass_rate.budget) QVERIFY(route.pass_rate.budget->gate <= rate.p10);
    if (!route.identical[Level::Bytes]) return;
    for (const Level level : exact_levels) {
        QVERIFY(rises(
            {*route.identical[Level::Bytes], *route.identical[level], *route.pairwise_agreement[level]}));
        QVERIFY(rises({*route.pairwise_agreement[Level::Bytes], *route.pairwise_agreement[level]}));
    }
}

/// By their first numbers, whatever place they have now.
std::set<std::set<int>> groups_of(const std::vector<std::vector<int>>& groups,
                                  const std::vector<int>& first) {
    std::set<std::set<int>> named;
    for (const std::vector<int>& group : groups) {
        std::set<int> members;
        for (const int route : group) members.insert(first[route]);
        named.insert(members);
    }
    return named;
}

}  // namespace

class PropertiesTest : public QObject {
    Q_OBJECT
private slots:
    void figures_keep_their_bounds_and_their_order() {
        for_seeded_runs([](const RandomRun& run) {
            const EvalResult result = run.result();
            std::ranges::for_each(result.routes, check_bounds);
            for (const RoutePair& pair : result.pairs)
                QVERIFY(pair.p.value_or(1) > 0 && pair.p.value_or(1) <= 1);
            for (const RouteResult& route : result.routes) {
                if (route.stability == Stability::Varying)
                    QVERIFY(std::ranges::count(result.divergent, route.route));
            }
        });
    }

    void permuting_routes_permutes_the_result() {
        for_seeded_runs([](RandomRun& run) {
            std::vector<int> plain(run.routes);
            std::iota(plain.begin(), plain.end(), 0);
            std::vector<int> order = plain;
            run.random.shuffle(order);
            const EvalResult before = run.result();
            const EvalResult after = run.scripted.result([&](int route, int index, int rollout) {
                return run.replies.at({order[route], index, rollout});
            });
            for (const int route : plain) {
                QCOMPARE(metrics_of(after.routes[route]), metrics_of(before.routes[order[route]]));
                QCOMPARE(after.routes[route].verdict, before.routes[order[route]].verdict);
            }
            QCOMPARE(after.gate.verdict, before.gate.verdict);
            QVERIFY(groups_of(after.compatible, order) == groups_of(before.compatible, plain));
            QVERIFY(groups_of({after.unknown}, order) == groups_of({before.unknown}, plain));
            QCOMPARE(after.largest_group_tied, before.largest_group_tied);
            if (!before.largest_group_tied)
                QVERIFY(groups_of({after.divergent}, order) == groups_of({before.divergent}, plain));
        });
    }

    void permuting_cases_changes_no_figure() {
        for_seeded_runs([](const RandomRun& run) {
            const EvalResult before = run.result();
            const EvalResult after = run.scripted.result([&](int route, int index, int rollout) {
                return run.replies.at({route, run.cases - 1 - index, rollout});
            });
            for (int route = 0; route < run.routes; ++route) {
                QVERIFY(std::ranges::equal(metrics_of(before.routes[route]), metrics_of(after.routes[route]),
                                           [](double a, double b) { return std::abs(a - b) < 1e-9; }));
            }
            QCOMPARE(after.divergent, before.divergent);
        });
    }

    void what_an_error_or_a_cache_said_enters_no_statistic() {
        for_seeded_runs([](RandomRun& run) {
            Run bare = run.run();
            Run filled = bare;
            filled.texts.emplace_back("from no model");
            filled.attributes.push_back({{"model", "another"}});
            for (int route = 0; route < run.routes; ++route) {
                for (int cell = 0; cell < run.cases * run.rollouts; ++cell) {
                    Outcome& outcome = filled.grids[0][route].cells[cell];
                    if (outcome.ok()) continue;
                    outcome.status = run.below(2) == 0 ? Status::Cached : Status::Error;
                    bare.grids[0][route].cells[cell].status = outcome.status;
                    outcome.text = static_cast<ValueId>(filled.texts.size() - 1);
                    outcome.served = static_cast<ValueId>(filled.attributes.size() - 1);
                    outcome.score = run.below(2);
                    outcome.prompt_tokens = 99;
                }
            }
            CHECK_TEXT(json_report(analyse(filled)), json_report(analyse(bare)));
        });
    }

    void no_missing_reply_could_overturn_a_verdict() {
        for_seeded_runs([](const RandomRun& run) {
            const EvalResult partial = run.result();
            for (const char* unseen : {"right", "wrong"}) {
                const EvalResult whole = run.scripted.result([&](int route, int index, int rollout) {
                    return run.replies.at({route, index, rollout}).value_or(said(unseen));
                });
                for (const RouteResult& route : partial.routes) {
                    const RouteResult& completed = whole.of_route(route.route);
                    if (route.verdict != Verdict::Inconclusive) QCOMPARE(completed.verdict, route.verdict);
                    if (route.stability == Stability::Varying) QCOMPARE(completed.stability, route.stability);
                }
            }
        });
    }

    void one_more_right_answer_lowers_nothing() {
        for_seeded_runs([](RandomRun& run) {
            const RouteResult before = run.result().routes[0];
            std::optional<Reply>& reply = run.replies.at({0, run.below(run.cases), run.below(run.rollouts)});
            if (!reply) return;
            reply = said("right");
            const RouteResult after = run.result().routes[0];
            QVERIFY(after.verdict <= before.verdict);
            for (const auto metric : {&Rate::mean, &Rate::p10, &Rate::p5, &Rate::worst})
                QVERIFY(
                    rises({(before.pass_rate.*metric).value_or(0), (after.pass_rate.*metric).value_or(0)}));
            for (std::size_t k = 0; k < before.pass_hat.size(); ++k)
                QVERIFY(rises({before.pass_hat[k], after.pass_hat.at(k)}));
        });
    }
};

ISOPROBE_TEST(PropertiesTest)
#include "properties_test.moc"
