#include "engine/report/document/episode_sections.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/report/document/curve_data.h"
#include "engine/report/document/tables.h"
#include "engine/scoring/flaw.h"

namespace isoprobe {
namespace {

constexpr std::size_t forked_cases_shown = 5;

int forked_cases(const EpisodeSummary& summary) {
    return summary.model_forks + summary.app_forks;
}

std::vector<std::string> episodes_row(const std::string& name, const EpisodeSummary& summary) {
    int failed = 0;
    for (const auto& [reason, count] : summary.failures) failed += count;
    return {name,
            summary.turns ? fmt::format("{:.1f}", *summary.turns) : "–",
            fmt::format("{} of {}", forked_cases(summary), summary.cases_compared),
            std::to_string(summary.model_forks),
            std::to_string(summary.app_forks),
            summary.median_fork ? fmt::format("{}", *summary.median_fork) : "–",
            std::to_string(failed)};
}

/// "forks at turn 2, where equal requests got different replies".
std::string first_fork_words(const FirstFork& fork) {
    return fmt::format("forks at turn {}, {}", fork.turn,
                       fork.is_models ? "where equal requests got different replies" : "on the app's side");
}

}  // namespace

std::string forks_sentence(const EvalResult& result) {
    if (!result.episodes || forked_cases(*result.episodes) == 0) return "";
    const EpisodeSummary& all = *result.episodes;
    std::string whose =
        fmt::format("The model forked first on {}, and the app on {}.", all.model_forks, all.app_forks);
    if (all.app_forks == 0) whose = "Each time, the first difference was in the model's reply.";
    if (all.model_forks == 0) whose = "Each time, the app's side differed first.";
    const bool at_one_turn = std::ranges::max(all.first_fork) == forked_cases(all);
    return fmt::format("Episodes fork on {} of {}, at {} {} (the first is turn 0). {}", forked_cases(all),
                       counted(all.cases_compared, "case"), at_one_turn ? "turn" : "a median turn of",
                       all.median_fork.value_or(0), whose);
}

std::vector<std::string> episode_notes(const RouteResult& route) {
    if (!route.episodes) return {};
    static const std::map<std::string, std::string> endings{{app_failure::crash, "crashed"},
                                                            {app_failure::timeout, "ran out of time"},
                                                            {app_failure::max_turns, "went over max_turns"}};
    std::vector<std::string> notes;
    for (const auto& [reason, count] : route.episodes->failures)
        notes.push_back(fmt::format("had {} in which the app {}", counted(count, "episode"),
                                    endings.contains(reason) ? endings.at(reason) : "failed"));
    if (route.episodes->without_turns > 0 && route.evidence.vacuity.empty())
        notes.push_back("had " + counted(route.episodes->without_turns, "episode") +
                        " with no call to the model");
    return notes;
}

ReportSection episodes_section(const Suite& suite, const EvalResult& result) {
    ReportSection section{"Episodes", forks_sentence(result)};
    if (!result.episodes) return section;
    Table table{
        {"route", "turns", "cases that fork", "by the model", "by the app", "median turn", "app failed"}};
    for (const RouteResult& route : result.routes)
        table.push_back(
            episodes_row(suite.routes[route.route].name, route.episodes.value_or(EpisodeSummary())));
    if (result.routes.size() > 1) table.push_back(episodes_row("all together", *result.episodes));
    section.body.add_paragraph(section.headline);
    section.body.add_table({std::move(table)});
    section.chart = turn_curves(suite, result);
    std::vector<std::size_t> cases = most_split_cases(result, forked_cases_shown);
    for (std::size_t index = 0; index < result.cases.size() && cases.size() < forked_cases_shown; ++index) {
        if (result.cases[index].fork && std::ranges::count(cases, index) == 0) cases.push_back(index);
    }
    for (const std::size_t index : cases) {
        if (const std::optional<FirstFork>& fork = result.cases[index].fork)
            section.body.add_item("case " + printable(suite.evals[result.eval].cases[index].name, 60) + " " +
                                  first_fork_words(*fork));
    }
    if (!cases.empty()) section.body.add_paragraph("`isoprobe repro RUN CASE` prints the request at a fork.");
    return section;
}

}  // namespace isoprobe
