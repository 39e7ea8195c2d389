#include "engine/report/document/attribution_sections.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/backends.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_backends_shown = 12;

}  // namespace

std::string share_sentence(const Suite& suite, const Cause& cause) {
    if (cause.share == 0) return "";
    const std::string whole =
        fmt::format("{} {} of {}", cause.kind == CauseKind::NotObservable ? "That is" : "It accounts for",
                    (cause.routes.size() > 1 ? "up to " : "") + percent(cause.share),
                    cause.routes.size() > 1 ? "a route's replies"
                                            : "the replies of " + suite.routes[cause.routes[0]].name);
    if (!cause.new_share) return whole + ".";
    if (is_old_noise(cause)) return whole + ", and the baseline had about as much.";
    return *cause.new_share > 0.75 * cause.share
               ? whole + ", and is new since the baseline."
               : fmt::format("{}, of which {:.0f} points are new since the baseline.", whole,
                             100 * *cause.new_share);
}

bool is_old_noise(const Cause& cause) {
    return cause.new_share && *cause.new_share < 0.25 * cause.share;
}

std::vector<const BackendResult*> telling_backends(const RouteResult& route, std::size_t most) {
    const auto values_of = [&](const std::string& attribute) {
        return std::size_t(std::ranges::count(route.backends, attribute, &BackendResult::attribute));
    };
    const auto split = std::ranges::find_if(
        route.splits, [&](const AttributeSplit& each) { return values_of(each.lead) > 0; });
    const auto few = std::ranges::find_if(
        route.backends, [&](const BackendResult& each) { return values_of(each.attribute) <= most; });
    if (split == route.splits.end() && few == route.backends.end()) return {};
    const std::string& attribute = split != route.splits.end() ? split->lead : few->attribute;
    std::vector<const BackendResult*> backends{worst_backend(route, attribute)};
    for (const BackendResult& each : route.backends) {
        if (each.attribute == attribute && &each != backends[0] && backends.size() < most)
            backends.push_back(&each);
    }
    return backends;
}

std::string where_cause_lies(const EvalResult& result, int route, CauseKind kind) {
    const auto is_its_own = [&](const Cause& cause) { return cause.kind == kind && cause.concerns(route); };
    return kind == CauseKind::NotObservable || std::ranges::any_of(result.causes, is_its_own)
               ? ""
               : " on another route";
}

ReportSection shares_section(const Suite& suite, const EvalResult& result) {
    ReportSection section{"Replies that disagree, by cause"};
    for (const RouteResult& route : result.routes) {
        const Attribution& attribution = route.attribution;
        std::vector<std::string> parts;
        for (const Attribution::Part& part : attribution.parts)
            parts.push_back(fmt::format(
                "{}{} {}", part.cause == CauseKind::NotObservable ? "unexplained" : name_of(part.cause),
                where_cause_lies(result, route.route, part.cause), percent(part.share)));
        if (parts.empty()) continue;
        section.body.add_item(fmt::format(
            "{}: {}{}. That is {}.", suite.routes[route.route].name, percent(attribution.unusual),
            attribution.baseline ? ", and " + percent(attribution.baseline) + " in the baseline" : "",
            list_in_words(parts)));
    }
    return section;
}

ReportSection backends_section(const Suite& suite, const EvalResult& result) {
    const bool is_scored = suite.evals[result.eval].is_scored();
    Table table{{"route", "backend", "replies", "agreement"}};
    if (is_scored) table[0].emplace_back("pass rate");
    for (const RouteResult& route : result.routes) {
        std::size_t shown = 0;
        for (const BackendResult& each : route.backends) {
            if (std::ranges::count(route.splits, each.attribute, &AttributeSplit::lead) == 0 ||
                ++shown > most_backends_shown)
                continue;
            table.push_back({suite.routes[route.route].name,
                             printable(each.attribute, 20) + " " + printable(each.value, 40),
                             std::to_string(each.replies), percent(each.agreement)});
            if (is_scored) table.back().push_back(percent(each.pass_rate));
        }
    }
    ReportSection section{"Backends"};
    if (table.size() > 1) section.body.add_table({.rows = std::move(table), .left_columns = 2});
    return section;
}

}  // namespace isoprobe
