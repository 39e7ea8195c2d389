#include "engine/report/document/sequential_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/changes/comparison_sentences.h"
#include "engine/analysis/route_ranking.h"
#include "engine/base/text.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_broken_cases_shown = 4;

const SequentialRoute* sequential_on(const EvalResult& result, int route) {
    const std::vector<SequentialRoute>& routes = result.sequential.value().routes;
    const auto found = std::ranges::find_if(
        routes, [&](const SequentialRoute& each) { return each.finding.route == route; });
    return found == routes.end() ? nullptr : &*found;
}

std::string shown_name(const Suite& suite, int route) {
    return printable(suite.routes[route].name, 60);
}

Verdict verdict_on(const Suite& suite, const EvalResult& result, int route) {
    return verdict_of(checks_where(
        result.gate.checks, [&](const Check& check) { return check.route == suite.routes[route].name; }));
}

std::string other_routes_sentence(const Suite& suite, const std::vector<RankedRoute>& ranked) {
    std::map<Verdict, std::vector<int>, std::greater<>> others;
    for (const RankedRoute& each : std::span(ranked).subspan(1))
        others[each.route->verdict].push_back(each.route->route);
    others.erase(Verdict::None);
    std::vector<std::string> sentences;
    for (const auto& [verdict, routes] : others) {
        const std::string names = routes_in_words(suite, routes);
        sentences.push_back(
            verdict == Verdict::Pass
                ? "No regression was found on " + names + "."
                : names + (verdict == Verdict::Fail ? " regressed too." : " could not be checked."));
    }
    return join(sentences, " ");
}

std::string next_step_on(const RankedRoute& worst, bool is_finished) {
    const RouteResult& route = *worst.route;
    if (worst.trouble == Trouble::Failed)
        return "If the change was wanted, calibrate again. For the rates and a cause, run without "
               "--sequential.";
    if (route.cached > 0) return "Switch off the response cache in front of the route, and resume the run.";
    if (route.errors > 0 || !route.stopped.empty())
        return "Fix what its error names, check that with `isoprobe doctor`, and resume the run.";
    return worst.check->name == check_name::sequential && !is_finished ? "Resume the run."
                                                                       : "Run without --sequential.";
}

TableBlock sequential_table(const Suite& suite, const EvalResult& result) {
    Table table{{"route", "result", "requests", "pauses", "cases cleared"}};
    for (const RankedRoute& ranked : rank_routes(suite, result)) {
        const SequentialRoute* route = sequential_on(result, ranked.route->route);
        if (route == nullptr) continue;
        const SequentialFinding& finding = route->finding;
        table.push_back({shown_name(suite, finding.route), name_of(verdict_on(suite, result, finding.route)),
                         std::to_string(route->requests), std::to_string(finding.pauses),
                         finding.watched_cases == 0
                             ? "–"
                             : fmt::format("{} of {}", finding.cleared_cases, finding.watched_cases)});
    }
    return {.rows = std::move(table), .left_columns = 2};
}

/// The broken cases with their replies, what changed with them, and how far the route was looked at.
std::vector<std::string> regression_details(const Suite& suite, const EvalResult& result,
                                            const RouteResult& route) {
    const SequentialRoute* found = sequential_on(result, route.route);
    std::vector<std::string> details;
    if (found == nullptr) return details;
    const std::string name = shown_name(suite, route.route);
    if (route.held_baseline() && !found->changes.empty())
        details.push_back(
            fmt::format("Changed on {} since the baseline: {}.", name, join(found->changes, ". ")));
    if (!route.broke_baseline()) return details;
    const std::vector<ChangedCase>& cases = route.against_baseline.value().cases;
    for (const ChangedCase& each : std::span(cases).first(std::min(cases.size(), most_broken_cases_shown)))
        details.push_back((result.routes.size() > 1 ? "On " + name + ": " : "") +
                          changed_case_line(suite.evals[result.eval].cases[each.index].name, each));
    const SequentialFinding& finding = found->finding;
    if (const auto left = finding.watched_cases - finding.cleared_cases - std::ssize(finding.broken);
        left > 0 && !finding.broken.empty())
        details.push_back(
            fmt::format("The gate stopped on {} as soon as it could decide, so {} may be broken too.", name,
                        counted(left, "other case")));
    if (!found->changes.empty())
        details.push_back(
            fmt::format("Changed on {} since the baseline, which does not show that it is the cause: {}.",
                        name, join(found->changes, ". ")));
    return details;
}

std::string pause_sentence(const SequentialResult& sequential) {
    int tries = 0;
    for (const SequentialRoute& route : sequential.routes) tries = std::max(tries, route.finding.tries);
    if (tries == 0) return "";
    if (sequential.pause_seconds == 0)
        return "With --pause 0 no burst was waited out, so one may have been taken for a regression.";
    return fmt::format("The regression showed in each of {} tries, at least {} s apart.", tries,
                       sequential.pause_seconds);
}

/// A pull request's own rows are the ones that its author asks about, and a pass says nothing of them.
Headline headline_of_pass(const Suite& suite, const EvalResult& result) {
    constexpr std::size_t most_named = 5;
    std::vector<std::string> unsent, sentences;
    for (std::size_t index = 0; index < result.cases.size(); ++index) {
        if (std::ranges::all_of(result.cases[index].routes,
                                [](const CaseOnRoute& each) { return each.ok == 0; }))
            unsent.push_back(printable(suite.evals[result.eval].cases[index].name, 40));
    }
    if (unsent.size() == 1)
        sentences.push_back("Case " + unsent[0] +
                            " was not sent, since the baseline lacks it or seldom got it right.");
    if (unsent.size() > 1)
        sentences.push_back((unsent.size() > most_named ? counted(std::ssize(unsent), "case")
                                                        : "Cases " + list_in_words(unsent)) +
                            " were not sent, since the baseline lacks them or seldom got them right.");
    if (result.baseline_cases_not_asked > result.cases_not_in_baseline)
        sentences.push_back("This run left out " + counted(result.baseline_cases_not_asked, "case") +
                            " of the baseline.");
    return {"No regression was found in " + sequential_size(result.sequential.value()) + ".",
            join(sentences, " "),
            result.cases_not_in_baseline == 0
                ? ""
                : "To test the " + counted(result.cases_not_in_baseline, "new or edited case") +
                      ", run without --sequential. Then calibrate again."};
}

std::string whole_points(double drop) {
    return counted(std::max(1L, std::lround(100 * drop)), "point");
}

}  // namespace

std::string sequential_size(const SequentialResult& sequential) {
    return fmt::format("{}, where the fixed gate sends {}", counted(sequential.requests, "request"),
                       sequential.fixed_requests);
}

std::vector<std::string> broken_case_names(const Suite& suite, const EvalResult& result) {
    std::set<int> broken;
    for (const SequentialRoute& route : result.sequential.value().routes) {
        for (const auto& [index, counts] : route.finding.broken) broken.insert(index);
    }
    return case_names(suite.evals[result.eval], {broken.begin(), broken.end()});
}

std::vector<std::string> rules_out_sentences(const Suite& suite, const EvalResult& result) {
    const auto cases = static_cast<int>(suite.evals[result.eval].cases.size());
    int watched = cases, fields_left_out = 0;
    Metric steady_drop, flaky_drop;
    bool misses_flaky_fall = false;
    for (const SequentialRoute& route : result.sequential.value().routes) {
        const SequentialFinding& finding = route.finding;
        if (finding.watched_cases == 0) continue;
        watched = std::min(watched, finding.watched_cases);
        fields_left_out = std::max(fields_left_out, finding.fields_left_out);
        steady_drop = std::max(steady_drop, finding.steady.drop);
        flaky_drop = std::max(flaky_drop, finding.flaky.drop);
        misses_flaky_fall = misses_flaky_fall || (finding.flaky.cases > 0 && !finding.flaky.drop);
    }
    if (!steady_drop) return {};
    std::vector<std::string> open{"a smaller fall", "one case that now fails only some of the time"};
    if (misses_flaky_fall) open.emplace_back("a fall of the flaky cases");
    if (watched < cases)
        open.push_back("a change in the " + counted(cases - watched, "case") +
                       " that the baseline lacks or seldom got right");
    if (fields_left_out > 0)
        open.push_back("a shift among the known values of " + counted(fields_left_out, "noisy field"));
    return {
        fmt::format(
            "A pass means that none of {} is broken outright. It would catch the steady cases falling {}{} "
            "about nine times in ten.",
            counted(watched, "watched case"), whole_points(*steady_drop),
            flaky_drop && !misses_flaky_fall ? ", or the flaky ones " + whole_points(*flaky_drop) + "," : ""),
        "It does not rule out " + join({open.begin(), open.end() - 1}) + ", or " + open.back() + "."};
}

Headline sequential_headline(const Suite& suite, const EvalResult& result) {
    const std::vector<RankedRoute> ranked = rank_routes(suite, result);
    if (result.gate.verdict <= Verdict::Pass) return headline_of_pass(suite, result);
    if (ranked.empty() || ranked[0].check == nullptr) return {result.gate.reasons.at(0) + "."};
    const RankedRoute& worst = ranked[0];
    return {shown_name(suite, worst.route->route) + " " + printable(worst.check->reason, 300) + ".",
            other_routes_sentence(suite, ranked), next_step_on(worst, result.sequential.value().is_finished)};
}

Chapter sequential_chapter(const Suite& suite, const EvalResult& result) {
    const Eval& eval = suite.evals[result.eval];
    Chapter chapter{.size = fmt::format("{}, sequential gate", counted(std::ssize(eval.cases), "case")),
                    .headline = sequential_headline(suite, result),
                    .routes = sequential_table(suite, result)};
    for (const RankedRoute& ranked : rank_routes(suite, result))
        std::ranges::move(regression_details(suite, result, *ranked.route),
                          std::back_inserter(chapter.details));
    if (result.gate.verdict == Verdict::Fail)
        chapter.details.push_back(pause_sentence(result.sequential.value()));
    for (const RouteResult& route : result.routes) {
        if (const std::vector<std::string> notes = route_notes(eval, route); !notes.empty())
            chapter.details.push_back(shown_name(suite, route.route) + " " + join(notes, "; ") + ".");
    }
    if (result.gate.verdict == Verdict::Pass)
        std::ranges::move(rules_out_sentences(suite, result), std::back_inserter(chapter.details));
    std::erase(chapter.details, "");
    ReportSection& section = chapter.sections.emplace_back(ReportSection{"Sequential gate"});
    section.body.add_table(chapter.routes);
    for (const std::string& detail : chapter.details) section.body.add_item(detail);
    return chapter;
}

}  // namespace isoprobe
