#include "engine/suite/budget_edit.h"

#include "engine/base/files.h"
#include "engine/suite/suite_file.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class BudgetEditTest : public QObject {
    Q_OBJECT
    Scratch scratch_;
    const std::string head_ =
        "# né\nfunction: f\nroutes: [{name: a, local: {model: o/m}}, {name: b, local: {model: "
        "o/m}}]\nevals:\n";

    std::string edited(const std::string& evals, const std::map<std::string, double>& rates,
                       std::optional<double> threshold = {}) {
        scratch_.write("e.csv", "input,ideal\nq,a\n");
        const std::string path = scratch_.write("s.yml", head_ + evals);
        write_budgets(path, load_suite(path, {.threshold = threshold, .takes_blank_gates = true}),
                      {{"e", rates, 10}});
        return read_file(path).substr(head_.size());
    }

private slots:
    void touches_nothing_but_the_budget_data() {
        QTest::addColumn<QString>("before");
        QTest::addColumn<QString>("after");
        QTest::newRow("replaces") << "  - pass_rate: 0.5  # why\n    rollouts: '50'\n    dataset: e.csv"
                                  << "  - pass_rate: 0.90  # why\n    rollouts: 10\n    dataset: e.csv";
        QTest::newRow("adds")
            << "- dataset: e.csv # c\n  prompt: |\n    {{input}}\n# end\n"
            << "- dataset: e.csv # c\n  prompt: |\n    {{input}}\n  pass_rate: 0.90\n  rollouts: 10\n# end\n";
        QTest::newRow("flow") << "- {dataset: 'e.csv', extract: 'a,}'}\n"
                              << "- {dataset: 'e.csv', extract: 'a,}', pass_rate: 0.90, rollouts: 10}\n";
        QTest::newRow("windows") << "- dataset: e.csv\r\n  pass_rate:\r\n"
                                 << "- dataset: e.csv\r\n  pass_rate: 0.90\r\n  rollouts: 10\r\n";
        QTest::newRow("by route")
            << "- dataset: e.csv\n  rollouts: 3\n  pass_rate:\n    b: 0.1 # low\n"
            << "- dataset: e.csv\n  rollouts: 10\n  pass_rate:\n    b: 0.1 # low\n    default: 0.90\n";
        QTest::newRow("merged") << "- &x {name: o, dataset: e.csv, rollouts: 3}\n- {<<: *x, name: e}\n"
                                << "- &x {name: o, dataset: e.csv, rollouts: 3}\n- {<<: *x, name: e, "
                                   "pass_rate: 0.90, rollouts: 10}\n";
    }
    void touches_nothing_but_the_budget() {
        QFETCH(QString, before);
        QFETCH(QString, after);
        CHECK_TEXT(edited(before.toStdString(), {{"default", 0.9}}), after.toStdString());
    }

    void refuses_a_budget_that_was_measured_otherwise() {
        CHECK_CONTAINS(input_error_of([&] {
                           edited("- dataset: e.csv\n", {{"default", 0.9}}, 0.5);
                       }),
                       "threshold is not that of the run");
    }

    void refuses_an_edit_that_would_reach_another_eval() {
        const std::string evals = "- &x {dataset: e.csv, rollouts: 3}\n- {<<: *x, name: other}\n";
        CHECK_CONTAINS(input_error_of([&] {
                           edited(evals, {{"default", 0.9}});
                       }),
                       "would change more than the budget");
        CHECK_TEXT(read_file(scratch_.path("s.yml")), head_ + evals);
    }
};

ISOPROBE_TEST(BudgetEditTest)
#include "budget_edit_test.moc"
