#include "engine/report/formats/budget_json.h"

#include "engine/analysis/gate/false_alarm_shares.h"
#include "engine/base/json_values.h"
#include "engine/base/text.h"
#include "engine/report/document/sequential_report.h"

namespace isoprobe {
namespace {

OrderedJson case_group_json(const CaseGroup& group) {
    return {{"cases", group.cases}, {"drop", or_null(group.drop)}, {"fell", group.fell}};
}

OrderedJson gate_option_json(const GateOption& option) {
    return {{"requests", option.spending.requests},
            {"prompt_cost", or_null(option.spending.prompt_cost)},
            {"max_cost", or_null(option.spending.most_cost)},
            {"false_alarm", option.false_alarm},
            {"breakable_cases", option.breakable_cases},
            {"drop", or_null(option.drop)},
            {"flaky_drop", or_null(option.flaky_drop)}};
}

}  // namespace

OrderedJson sequential_json(const Suite& suite, const EvalResult& result) {
    if (!result.sequential) return nullptr;
    const auto case_name = [&](const auto& broken) {
        return suite.evals[result.eval].cases[broken.first].name;
    };
    const auto route_json = [&](const SequentialRoute& route) {
        const SequentialFinding& finding = route.finding;
        return OrderedJson{{"name", suite.routes[finding.route].name},
                           {"requests", route.requests},
                           {"pauses", finding.pauses},
                           {"watched_cases", finding.watched_cases},
                           {"cleared_cases", finding.cleared_cases},
                           {"broken", list(finding.broken, case_name)},
                           {"steady", case_group_json(finding.steady)},
                           {"flaky", case_group_json(finding.flaky)},
                           {"changes", route.changes}};
    };
    return {{"requests", result.sequential->requests},
            {"fixed_requests", result.sequential->fixed_requests},
            {"false_alarm", sequential_false_alarm},
            {"broken", broken_case_names(suite, result)},
            {"rules_out", or_null(join(rules_out_sentences(suite, result), " "))},
            {"pause", result.sequential->pause_seconds},
            {"routes", list(result.sequential->routes, route_json)}};
}

OrderedJson false_alarm_parts_json(const std::optional<FalseAlarms>& false_alarms) {
    if (!false_alarms) return nullptr;
    return {{"gates", false_alarms->gates},
            {"baseline", false_alarms->baseline},
            {"unseen_spells", false_alarms->unseen_spells},
            {"other_checks", false_alarms->other_checks},
            {"inconclusive", false_alarms->inconclusive}};
}

OrderedJson gate_choice_json(const std::optional<GateChoice>& choice) {
    if (!choice) return nullptr;
    return {{"fixed", gate_option_json(choice->fixed)},
            {"sequential", choice->sequential ? gate_option_json(*choice->sequential) : OrderedJson()},
            {"why_not_sequential", or_null(choice->why_not_sequential)}};
}

}  // namespace isoprobe
