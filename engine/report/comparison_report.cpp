#include "engine/report/comparison_report.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/report/json_values.h"
#include "engine/report/text_layout.h"
#include "engine/report/wording.h"

namespace isoprobe {
namespace {

std::string from_to(const OldAndNew<Figure>& figures) {
    return percent(figures.before) + " → " + percent(figures.after);
}

OrderedJson moved_json(const MovedCase& moved) {
    return {{"case", moved.name},
            {"broke", moved.broke()},
            {"old", {{"passes", moved.passes.before}, {"replies", moved.replies.before}}},
            {"new", {{"passes", moved.passes.after}, {"replies", moved.replies.after}}}};
}

OrderedJson route_comparison_json(const RouteComparison& route) {
    const auto both = [](const OldAndNew<Figure>& figures) {
        return OrderedJson{{"old", or_null(figures.before)}, {"new", or_null(figures.after)}};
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
            {"moved", list(route.moved, moved_json)}};
}

}  // namespace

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

std::string comparison_sentence(const RouteComparison& route) {
    if (route.cases == 0) return "no case was answered in both runs";
    std::vector<std::string> parts;
    if (route.lacks_cases())
        parts.push_back(
            fmt::format("only {} of {} cases were answered in both runs", route.cases, route.wanted_cases));
    if (route.p_fell) {
        const std::string beyond =
            fmt::format("{} beyond the noise, p = {:.2g}", route.fell ? "a fall" : "a rise",
                        route.fell ? *route.p_fell : 1 - *route.p_fell);
        const std::string rise = route.single_rollout ? "a rise beyond the noise" : beyond;
        parts.push_back(fmt::format("pass rate {} ({})", from_to(route.pass_rate),
                                    route.fell ? beyond : (route.rose ? rise : "within the noise")));
    }
    if (route.agreement.before || route.agreement.after) {
        const std::string tested = route.flakier
                                       ? fmt::format("flakier beyond the noise, p = {:.2g}", *route.p_flakier)
                                       : "no fall beyond the noise";
        parts.push_back(fmt::format("agreement {} ({})", from_to(route.agreement),
                                    route.p_flakier ? tested : "too few rollouts to test"));
    }
    if (route.single_rollout)
        parts.emplace_back("only first rollouts could be compared, which a burst can mislead");
    if (route.scored_once) parts.emplace_back("only one run has scores");
    if (route.incomplete) parts.emplace_back("a run lacks over 2% of its replies, or did not finish");
    if (route.other_scorer)
        parts.emplace_back("the runs have different scorers (`isoprobe score OLD SUITE` makes them alike)");
    return parts.empty() ? "there is too little to compare" : join(parts, "; ");
}

std::string changes_sentence(const std::vector<Change>& changes) {
    if (changes.empty()) return "Nothing that the runs record has changed";
    std::vector<std::string> descriptions(changes.size());
    std::ranges::transform(changes, descriptions.begin(), &Change::description);
    return "What changed with it: " + join(descriptions, "; ");
}

std::vector<std::string> moved_case_lines(const RouteComparison& route) {
    std::vector<std::string> broke, others, lines;
    for (const MovedCase& moved : route.moved) {
        if (moved.broke()) {
            broke.push_back(printable(moved.name, 60));
        } else {
            others.push_back(fmt::format("{} ({}/{} → {}/{})", printable(moved.name, 60), moved.passes.before,
                                         moved.replies.before, moved.passes.after, moved.replies.after));
        }
    }
    if (!broke.empty()) lines.push_back("From always passing to always failing: " + join(broke) + ".");
    if (!others.empty()) lines.push_back("Moved by half or more: " + printable(join(others), 600) + ".");
    return lines;
}

std::string coverage_sentence(const EvalComparison& eval) {
    std::vector<std::string> parts;
    if (eval.unshared_cases.before > 0)
        parts.push_back(counted(eval.unshared_cases.before, "case") + " only in the old run");
    if (eval.unshared_cases.after > 0)
        parts.push_back(counted(eval.unshared_cases.after, "case") + " only in the new run");
    if (!eval.new_routes.empty())
        parts.push_back("routes that the old run lacks (" + join(eval.new_routes) + ")");
    return parts.empty() ? "" : "Not compared: " + list_in_words(parts) + ".";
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
            "The results changed; that does not show that a listed difference did it. A provider can drift "
            "between runs.",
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
