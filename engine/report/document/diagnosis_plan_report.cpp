#include "engine/report/document/diagnosis_plan_report.h"

#include <fmt/format.h>

#include "engine/base/json.h"
#include "engine/report/document/text_layout.h"

namespace isoprobe {

std::string describe_plan(const DiagnosisPlan& plan) {
    Table table{{"route", "rounds", "background", "at once", "requests", "retries"}};
    for (std::size_t route = 0; route < plan.budgets.size(); ++route) {
        const RouteBudget& budget = plan.budgets[route];
        const ExperimentSizes& sizes = plan.design.sizes[route];
        table.push_back({plan.suite.routes[route].name});
        for (const std::int64_t metric : std::initializer_list<std::int64_t>{
                 sizes.is_reference ? 0 : sizes.rounds, sizes.is_reference ? 0 : sizes.background,
                 budget.at_once, budget.requests, budget.retries})
            table.back().push_back(std::to_string(metric));
    }
    std::string text = paragraph(fmt::format("Budget: at most {} requests, background load and retries "
                                             "included, all to the suite's own routes.",
                                             plan.design.budget),
                                 0);
    for (const std::string& note : plan.notes) text += paragraph(note, 2);
    return text + format_table(table, 2);
}

std::string plan_json(const DiagnosisPlan& plan) {
    OrderedJson report{{"schema", 1}, {"function", plan.suite.function}, {"budget", plan.design.budget}};
    for (std::size_t route = 0; route < plan.budgets.size(); ++route) {
        const RouteBudget& budget = plan.budgets[route];
        report["routes"].push_back({{"name", plan.suite.routes[route].name},
                                    {"rounds", plan.design.sizes[route].rounds},
                                    {"filler", plan.design.sizes[route].background},
                                    {"reference", plan.design.sizes[route].is_reference},
                                    {"at_once", budget.at_once},
                                    {"requests", budget.requests},
                                    {"retries", budget.retries}});
    }
    for (const Eval& eval : plan.suite.evals) {
        OrderedJson cases;
        for (const Case& each : eval.cases) cases.push_back(each.name);
        report["evals"].push_back({{"eval", eval.name}, {"cases", cases}});
    }
    return dump(report) + "\n";
}

}  // namespace isoprobe
