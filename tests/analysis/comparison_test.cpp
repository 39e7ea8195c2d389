#include "engine/analysis/changes/comparison.h"

#include "engine/report/document/comparison_report.h"
#include "tests/support/scripted_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class ComparisonTest : public QObject {
    Q_OBJECT

    static ScriptedRun with_rows(const std::vector<std::string>& texts) {
        ScriptedRun scripted(1, static_cast<int>(texts.size()), 5);
        for (std::size_t i = 0; i < texts.size(); ++i)
            scripted.eval().cases[i].messages[0].content = scripted.eval().cases[i].row = texts[i];
        return scripted;
    }
    static Run failing_hard_cases(const ScriptedRun& scripted) {
        return scripted.run([&](int, int index, int) {
            return said(scripted.suite.evals[0].cases[index].row.starts_with("hard") ? "wrong" : "right");
        });
    }

private slots:
    void a_reordered_and_harder_dataset_is_no_regression() {
        const Comparison comparison =
            compare(failing_hard_cases(with_rows({"hard", "a", "b"})),
                    failing_hard_cases(with_rows({"hard 2", "b", "hard 3", "hard"})));
        QCOMPARE(comparison.verdict(), Verdict::Inconclusive);  // half of the cases are new
        QVERIFY(!comparison.evals[0].routes[0].fell && comparison.evals[0].routes[0].moved.empty());
        CHECK_TEXT(changes_sentence(comparison.evals[0].changes),
                   "What changed with it: dataset: 2 cases added, 1 case removed");
    }

    void a_providers_errors_are_inconclusive_and_not_a_fall() {
        const ScriptedRun scripted(1, 20, 5);
        const auto script = [](bool erring) {
            return [erring](int, int index, int) {
                return erring && index >= 10 ? std::nullopt
                                             : std::optional(said(index < 5 ? "wrong" : "right"));
            };
        };
        const RouteComparison route =
            compare(scripted.run(script(false)), scripted.run(script(true))).evals[0].routes[0];
        QCOMPARE(route.verdict(), Verdict::Inconclusive);
        QCOMPARE(route.pass_rate.before, route.pass_rate.after);
    }

    void flakier_but_better_is_no_regression() {
        const ScriptedRun scripted(1, 20, 10);
        const Run steady = scripted.run([](int, int, int) { return said("wrong"); });
        const RouteComparison route =
            compare(steady, scripted.run([](int, int index, int rollout) {
                return said((index + rollout) % 10 < 2 ? std::to_string(rollout) : "right");
            }))
                .evals[0]
                .routes[0];
        QVERIFY(route.flakier && route.rose);
        QCOMPARE(route.verdict(), Verdict::Pass);
    }

    void gains_do_not_hide_a_broken_case() {
        const ScriptedRun scripted(1, 4, 5);
        const auto wrong_on = [&](int wrong) {
            return scripted.run(
                [wrong](int, int index, int) { return said(index == wrong ? "wrong" : "right"); });
        };
        CHECK_TEXT(moved_case_lines(compare(wrong_on(0), wrong_on(2)).evals[0].routes[0]).at(0),
                   "From always passing to always failing: 3.");
    }

    void names_what_differs_between_the_runs() {
        ScriptedRun before(1, 1, 2);
        before.eval().prompt = {{"system", "Be brief."}};
        ScriptedRun after = before;
        after.eval().prompt[0].content = "Be kind.";
        after.eval().sampling.values["seed"] = "7";
        const auto reporting = [](const char* fingerprint) {
            return [fingerprint](int, int, int) { return said("right", {{"fingerprint", fingerprint}}); };
        };
        CHECK_TEXT(changes_sentence(find_changes(before.run(reporting("x")), after.run(reporting("y")))),
                   "What changed with it: prompt: \"system: Be brief.\" → \"system: Be kind.\"; seed: none → "
                   "7; a reported fingerprint: x → y");
    }

    void a_change_on_one_route_does_not_reach_one_whose_name_begins_alike() {
        ScriptedRun before(2, 1, 2);
        before.suite.routes[0].name = "eu";
        before.suite.routes[1].name = "eu west";
        ScriptedRun after = before;
        after.suite.routes[1].model = "newer";
        after.suite.version = "v2";
        const auto right = [](int, int, int) { return said("right"); };
        const std::vector<Change> changes = find_changes(before.run(right), after.run(right));
        QCOMPARE(changes.size(), 2U);
        QVERIFY(changes[0].reaches("eu west") && !changes[0].reaches("eu"));
        QVERIFY(changes[1].reaches("eu west") && changes[1].reaches("eu"));
    }
};

ISOPROBE_TEST(ComparisonTest)
#include "comparison_test.moc"
