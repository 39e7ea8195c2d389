// The exit code's error rates, through the calibration, the gate and the comparison themselves.
#include "engine/analysis/changes/baseline_summary.h"
#include "engine/analysis/changes/comparison.h"
#include "engine/analysis/gate/false_alarm_shares.h"
#include "engine/analysis/statistics/rollout_rates.h"
#include "engine/workflows/gate_choice.h"
#include "tests/analysis/noisy_service.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class ErrorRatesTest : public QObject {
    Q_OBJECT
    Random random_{1};

    struct Tallies {
        int runs = 0, failed = 0, inconclusive = 0;

        void add(Verdict verdict) {
            ++runs;
            failed += int{verdict == Verdict::Fail};
            inconclusive += int{verdict == Verdict::Inconclusive};
        }
        double percent(int count) const { return 100.0 * count / runs; }
    };

    /// As `calibrate --write` leaves it.
    static Suite with_budget(const Run& calibration, const Analysis& analysis) {
        Suite suite = *calibration.suite;
        for (const EvalResult& result : analysis.evals) {
            Eval& eval = suite.evals[result.eval];
            eval.pass_rates = {{"default", result.calibration.gate.value()}};
            eval.rollouts = 10;
            eval.baseline_file = "e.baseline.json";
            eval.baseline = summarise_as_baseline(calibration, result.eval);
        }
        return suite;
    }

    static void add_worlds() {
        QTest::addColumn<int>("routes");
        QTest::addColumn<int>("noise");
        for (const int routes : {1, 5, 20}) {
            for (int noise = 0; noise < 3; ++noise)
                QTest::addRow("%d routes, %s", routes, std::array{"steady", "bursts", "spells"}.at(noise))
                    << routes << noise;
        }
    }

    Run unchanged(int routes, int rollouts, const Chances& chances, Noise noise = Noise::Steady) {
        return draw_run(ScriptedRun(routes, 100, rollouts).suite, chances, chances, noise, random_);
    }

    /// The first route loses `loss` of its passes in these rollouts.
    Run with_spell(Run run, int first, int length, double loss) {
        Grid& grid = run.grids[0][0];
        for (int index = 0; index < grid.cases; ++index) {
            for (int rollout = first; rollout < first + length; ++rollout) {
                Outcome& outcome = grid.cells[grid.index(index, rollout)];
                if (random_.uniform() < loss) std::tie(outcome.text, outcome.score) = std::pair(2, 0.0);
            }
        }
        return run;
    }

private slots:
    void init() {
        random_ = Random(static_cast<std::uint64_t>(qHash(QByteArray(QTest::currentDataTag()), 0)) + 1);
    }

    void a_budget_holds_its_stated_rate_data() { add_worlds(); }
    void a_budget_holds_its_stated_rate() {
        QFETCH(int, routes);
        QFETCH(int, noise);
        Tallies same, broken;
        double stated = 0, most_stated = 0, stated_inconclusive = 0;
        for (int budget = 0; budget < trials_of(routes == 1 ? 30 : 20 / routes + 1); ++budget) {
            const Chances chances = typical_cases(random_);
            const Run calibration = unchanged(routes, 50, chances, Noise{noise});
            const Analysis analysis = analyse(calibration);
            const Suite suite = with_budget(calibration, analysis);
            most_stated = std::max(most_stated, analysis.false_alarms.value().total());
            for (int repeat = 0; repeat < 4; ++repeat) {
                stated += analysis.false_alarms.value().total();
                stated_inconclusive += analysis.false_alarms.value().inconclusive;
                same.add(
                    analyse(draw_run(suite, chances, chances, Noise{noise}, random_), Depth::Live).verdict());
            }
            const Chances worse = with_fallen(chances, 2, 0, random_);
            broken.add(
                analyse(draw_run(suite, worse, chances, Noise{noise}, random_), Depth::Live).verdict());
        }
        qInfo(
            "stated %.1f%% (at most %.1f%%), failed %.1f%%, inconclusive %.1f%% (stated %.1f%%) of %d; two "
            "broken caught %.1f%%",
            100 * stated / same.runs, 100 * most_stated, same.percent(same.failed),
            same.percent(same.inconclusive), 100 * stated_inconclusive / same.runs, same.runs,
            broken.percent(broken.failed));
        QVERIFY(Noise{noise} == Noise::Spells || most_stated <= most_false_alarms + 1e-9);
        QVERIFY(same.failed <= most_by_chance(stated * (Noise{noise} == Noise::Spells ? 2 : 1)));
        QVERIFY(broken.runs - broken.failed <= most_by_chance(0.01 * broken.runs));
    }

    void a_comparison_holds_its_stated_rate_data() { add_worlds(); }
    void a_comparison_holds_its_stated_rate() {
        QFETCH(int, routes);
        QFETCH(int, noise);
        Tallies same, broken;
        for (int trial = 0; trial < trials_of(60 / routes + 2); ++trial) {
            const Chances chances = typical_cases(random_);
            const Run before = unchanged(routes, 10, chances, Noise{noise});
            same.add(compare(before, unchanged(routes, 10, chances, Noise{noise})).verdict());
            const Chances worse = with_fallen(chances, 2, 0, random_);
            broken.add(
                compare(before, draw_run(*before.suite, worse, chances, Noise{noise}, random_)).verdict());
        }
        qInfo("failed %.1f%%, inconclusive %.1f%% of %d; two broken caught %.1f%%", same.percent(same.failed),
              same.percent(same.inconclusive), same.runs, broken.percent(broken.failed));
        QVERIFY(same.failed <=
                most_by_chance(most_false_alarms * same.runs * (Noise{noise} == Noise::Spells ? 2 : 1)));
        QVERIFY(broken.runs - broken.failed <= most_by_chance(0.01 * broken.runs));
    }

    void the_stated_drop_is_caught_data() { add_worlds(); }
    void the_stated_drop_is_caught() {
        QFETCH(int, routes);
        QFETCH(int, noise);
        Tallies fallen;
        double drops = 0;
        for (int trial = 0; trial < trials_of(20 / routes + 1); ++trial) {
            const Chances chances = typical_cases(random_);
            const Run calibration = unchanged(routes, 50, chances, Noise{noise});
            const Analysis analysis = analyse(calibration, Depth::Live);
            const double drop = weigh_gates(calibration, analysis).value().fixed.drop.value();
            Chances worse = chances;
            for (double& chance : worse) chance *= 1 - drop / mean_of(chances);
            drops += drop;
            fallen.add(
                analyse(draw_run(with_budget(calibration, analysis), worse, chances, Noise{noise}, random_),
                        Depth::Live)
                    .verdict());
        }
        qInfo("a drop of %.1f points on one route: failed %.1f%%, inconclusive %.1f%% of %d",
              100 * drops / fallen.runs, fallen.percent(fallen.failed), fallen.percent(fallen.inconclusive),
              fallen.runs);
        QVERIFY(fallen.runs - fallen.failed - fallen.inconclusive <= most_by_chance(0.25 * fallen.runs));
    }

    void evals_share_the_false_alarms() {
        ScriptedRun scripted(1, 100, 10);
        for (const char* name : {"f", "g", "h"})
            scripted.suite.evals.emplace_back(scripted.eval()).name = name;
        Tallies same;
        const Chances chances = typical_cases(random_);
        const auto draw = [&] { return draw_run(scripted.suite, chances, chances, Noise::Steady, random_); };
        for (int trial = 0; trial < trials_of(100); ++trial) same.add(compare(draw(), draw()).verdict());
        QVERIFY(same.failed <= most_by_chance(most_false_alarms * same.runs));
    }

    void a_run_that_could_be_one_known_spell_is_inconclusive() {
        const Chances chances = typical_cases(random_);
        const Run before = with_spell(unchanged(1, 50, chances), 20, 8, 0.12);
        const auto verdict = [&](const Run& baseline, int length, double loss) {
            return compare(baseline, with_spell(unchanged(1, 10, chances), 0, length, loss)).verdict();
        };
        QCOMPARE(verdict(before, 6, 0.12), Verdict::Pass);
        QCOMPARE(verdict(before, 10, 0.12), Verdict::Inconclusive);
        QCOMPARE(verdict(before, 10, 0.4), Verdict::Fail);
        QCOMPARE(verdict(unchanged(1, 50, chances), 10, 0.12), Verdict::Fail);
        QCOMPARE(verdict(unchanged(1, 50, chances), 7, 0.12), Verdict::Inconclusive);
        // As many broken cases lose as many passes, and are no spell.
        const Chances worse = with_fallen(chances, 11, 0, random_);
        QCOMPARE(compare(before, unchanged(1, 10, worse)).evals[0].routes[0].broken_cases(), 11);
    }

    void a_collapse_in_part_of_a_run_is_never_within_the_noise() {
        const Chances chances = typical_cases(random_);
        const Run before = unchanged(1, 50, chances);
        const auto verdict = [&](int first, int length, double loss) {
            return compare(before, with_spell(unchanged(1, 10, chances), first, length, loss)).verdict();
        };
        QCOMPARE(verdict(7, 3, 1), Verdict::Fail);
        QCOMPARE(verdict(5, 5, 0.3), Verdict::Fail);
        QVERIFY(verdict(2, 3, 0.9) > Verdict::Pass);
        QVERIFY(verdict(9, 1, 1) > Verdict::Pass);
    }

    void cases_that_break_during_a_run_are_no_spell() {
        const Chances chances = typical_cases(random_);
        Run after = unchanged(1, 10, chances);
        Grid& grid = after.grids[0][0];
        for (int cell = 0; cell < 11 * 10; ++cell) {
            if (cell % 10 >= 4) std::tie(grid.cells[cell].text, grid.cells[cell].score) = std::pair(2, 0.0);
        }
        QVERIFY(compare(with_spell(unchanged(1, 50, chances), 20, 8, 0.12), after).verdict() > Verdict::Pass);
    }

    void one_short_stretch_promises_little() {
        const auto stated = [&](int rollouts, int occasions) {
            Run run = unchanged(1, rollouts, Chances(100, 1));
            for (std::size_t cell = 0; cell < run.grids[0][0].cells.size(); ++cell)
                run.grids[0][0].cells[cell].started_us =
                    1 + static_cast<std::int64_t>(cell % rollouts * occasions / rollouts) * 86'400'000'000;
            const Analysis analysis = analyse(run);
            return std::pair(analysis.false_alarms.value().total(),
                             analysis.evals[0].routes[0].pass_rate.budget->false_alarm);
        };
        CHECK_NEAR(stated(50, 1).first, 0.04, 0.001);
        CHECK_NEAR(stated(50, 1).second, 0.03, 0.001);
        CHECK_NEAR(stated(150, 1).first, 0.04, 0.001);
        CHECK_NEAR(stated(150, 3).first, 0.021, 0.001);
        CHECK_NEAR(stated(10, 1).first, 0.121, 0.001);
    }

    void a_case_floor_counts_in_the_stated_rate() {
        ScriptedRun scripted(1, 100, 50);
        scripted.eval().case_floor = 0.8;
        const Chances chances(100, 0.95);
        const Analysis analysis = analyse(draw_run(scripted.suite, chances, chances, Noise::Steady, random_));
        QVERIFY(analysis.false_alarms.value().other_checks >= 0.69);  // 1 − P(Binomial(10, 0.95) ≥ 8)^100
    }

    void equal_routes_seldom_differ_outright() {
        const auto differs = [](int routes, int rollouts, int unequal_cases) {
            const EvalResult result =
                ScriptedRun(routes, 30, rollouts).result([&](int route, int index, int) {
                    return said(route == 0 && index < unequal_cases ? "wrong" : "right");
                });
            return result.pairs[0].finding == RoutePair::Finding::Differs && !result.may_differ_by_chance(0);
        };
        QVERIFY(!differs(2, 2, 1));  // a toss-up does that in one run of eight
        QVERIFY(differs(2, 2, 2));
        QVERIFY(differs(2, 3, 1));
        QVERIFY(!differs(5, 3, 1));
        QVERIFY(differs(5, 5, 1));
    }
};

ISOPROBE_TEST(ErrorRatesTest)
#include "error_rates_test.moc"
