#include "engine/report/document/comparison_report.h"

#include <fmt/format.h>

#include "engine/analysis/gate/false_alarm_shares.h"
#include "engine/base/json_values.h"
#include "engine/base/text.h"
#include "engine/report/document/text_layout.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

OrderedJson moved_json(const MovedCase& moved) {
    return {{"case", moved.name},
            {"broke", moved.broke()},
            {"beyond_chance", moved.is_beyond_chance},
            {"old", {{"passes", moved.passes.before}, {"replies", moved.replies.before}}},
            {"new", {{"passes", moved.passes.after}, {"replies", moved.replies.after}}}};
}

OrderedJson route_comparison_json(const RouteComparison& route) {
    const auto both = [](const OldAndNew<Metric>& metrics) {
        return OrderedJson{{"old", or_null(metrics.before)}, {"new", or_null(metrics.after)}};
    };
    return {{"name", route.name},
            {"verdict", name_of(route.verdict())},
            {"cases", route.cases},
            {"pass_rate", both(route.pass_rate)},
            {"pairwise_agreement", both(route.agreement)},
            {"fell", route.fell},
            {"rose", route.rose},
            {"p_fell", or_null(route.p_fell)},
            {"flakier", route.flakier},
            {"p_flakier", or_null(route.p_flakier)},
            {"single_rollout", route.single_rollout},
            {"incomplete", route.incomplete},
            {"moved", list(route.moved, moved_json)},
            {"answers",
             route.answers ? baseline_result_json(*route.answers, route.changed_names) : OrderedJson()}};
}

}  // namespace

OrderedJson baseline_result_json(const BaselineResult& result, const std::vector<std::string>& names) {
    OrderedJson cases = OrderedJson::array();
    for (std::size_t index = 0; index < names.size(); ++index) {
        const ChangedCase& each = result.cases[index];
        cases.push_back(
            {{"case", names[index]},
             {"field", each.aspect.starts_with('/') ? OrderedJson(each.aspect) : OrderedJson()},
             {"old", {{"text", each.before}, {"hits", each.old_hits}, {"replies", each.old_replies}}},
             {"new", {{"text", each.after}, {"hits", each.hits}, {"replies", each.replies}}},
             {"conflict", each.conflict ? OrderedJson(*each.conflict) : OrderedJson()}});
    }
    return {{"result", name_of(result.result)},
            {"summary", result.sentence},
            {"old", or_null(result.before.mean)},
            {"new", or_null(result.after.mean)},
            {"changed_cases", cases}};
}

OrderedJson changes_json(const std::vector<Change>& changes) {
    return list(changes, [](const Change& change) {
        return OrderedJson{{"kind", change.kind}, {"description", change.description}};
    });
}

std::string change_lines(const std::vector<Change>& changes) {
    std::string text;
    for (const Change& change : changes) text += paragraph("- " + change.description, 4, 2);
    return text;
}

std::string comparison_title(Verdict verdict) {
    if (verdict == Verdict::Fail) return "Regression";
    return verdict == Verdict::Inconclusive ? "Inconclusive" : "No regression found";
}

std::string comparison_text(const Comparison& comparison) {
    std::string text =
        format_table({{"old", comparison.paths.before}, {"new", comparison.paths.after}}, 0, 2);
    for (const EvalComparison& eval : comparison.evals) {
        text +=
            "\n" + paragraph(fmt::format("{}: {}", eval.name, counted(eval.shared_cases, "shared case")), 0);
        for (const RouteComparison& route : eval.routes) {
            text += paragraph(
                fmt::format("{}: {}; {}.", route.name, lower_case(comparison_title(route.verdict())),
                            comparison_sentence(route)),
                2, 2);
            for (const std::string& line : moved_case_lines(route)) text += paragraph(line, 4, 2);
        }
        if (const std::string coverage = coverage_sentence(eval); !coverage.empty())
            text += paragraph(coverage, 2);
        text += eval.changes.empty() ? paragraph(changes_sentence({}) + ".", 2)
                                     : "  What differs between the runs\n" + change_lines(eval.changes);
    }
    text += "\n";
    if (!comparison.unmatched_evals.empty())
        text += paragraph("Evals in only one run: " + join(comparison.unmatched_evals) + ".", 0);
    if (comparison.verdict() == Verdict::Fail) {
        text += paragraph(
            fmt::format("An unchanged system fails at most {:.0f}% of comparisons, over all routes and "
                        "evals, or up to twice that if its provider has bad spells. "
                        "The results changed; that does not show that a listed difference did it. A provider "
                        "can drift between runs.",
                        100 * most_false_alarms),
            0);
    }
    return text + comparison_title(comparison.verdict()) + ".\n";
}

std::string comparison_json(const Comparison& comparison) {
    std::string lines;
    for (const EvalComparison& eval : comparison.evals) {
        lines += dump(OrderedJson{{"schema", 1},
                                  {"eval", eval.name},
                                  {"old", comparison.paths.before},
                                  {"new", comparison.paths.after},
                                  {"verdict", name_of(eval.verdict())},
                                  {"regression", eval.verdict() == Verdict::Fail},
                                  {"false_alarm", most_false_alarms},
                                  {"cases",
                                   {{"shared", eval.shared_cases},
                                    {"only_old", eval.unshared_cases.before},
                                    {"only_new", eval.unshared_cases.after}}},
                                  {"routes", list(eval.routes, route_comparison_json)},
                                  {"new_routes", eval.new_routes},
                                  {"unmatched_evals", comparison.unmatched_evals},
                                  {"changes", changes_json(eval.changes)}}) +
                 "\n";
    }
    return lines;
}

}  // namespace isoprobe
