#include "engine/receipts/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/time.h"

namespace isoprobe {
namespace {

using FindingKind = DivergenceFinding::Kind;

/// A route that spread its requests over two backends has not moved just because a retry met only one.
bool has_moved(const RouteRecord& then, const RouteRecord& now) {
    return std::ranges::any_of(reported_changes(then.reported, now.reported), [&](const auto& change) {
        return names_a_backend(change.attribute) &&
               ((then.switched && change.after.size() == 1) ||
                std::ranges::find_first_of(change.before, change.after) == change.before.end());
    });
}

std::string quoted_values(const Names& values) {
    Names quoted;
    for (const std::string& value : values) quoted.push_back(in_quotes(value, 80));
    return join(quoted, " or ");
}

bool concerns(const DivergenceFinding& finding, const std::string& route) {
    return std::ranges::count(finding.routes, route, &RouteRecord::name) > 0;
}

}  // namespace

bool names_a_backend(const std::string& attribute) {
    return attribute == "model" || attribute == "fingerprint";
}

std::vector<AttributeChange> reported_changes(const Reported& before, const Reported& after) {
    std::vector<AttributeChange> changes;
    for (const auto& [attribute, values] : after) {
        if (const auto was = before.find(attribute); was != before.end() && was->second != values)
            changes.push_back({attribute, was->second, values});
    }
    return changes;
}

std::string DivergenceFinding::key(bool exact) const {
    std::string text = std::array{"varies", "drifted", "differ"}.at(static_cast<std::size_t>(kind));
    for (const RouteRecord* route : routes) {
        text += " " + in_quotes(route->name, 200);
        // Not the fingerprint: hosted routes change theirs from one hour to the next.
        if (route->reported.contains("model")) text += " as " + quoted_values(route->reported.at("model"));
        if (exact && test->all_cases && !route->outputs.empty()) text += " giving " + route->outputs;
    }
    return text;
}

std::string DivergenceFinding::sentence() const {
    const RouteRecord& route = *routes[0];
    if (kind == FindingKind::Drifted)
        return drift_sentence(*std::ranges::find(test->drift, route.name, &Drift::route));
    if (kind == FindingKind::Varies)
        return fmt::format("{} varied on {}", route.name, counted(route.varying_cases, "case"));
    std::string text =
        fmt::format("{} and {} each repeated themselves, yet differed", route.name, routes[1]->name);
    for (const AttributeChange& change : reported_changes(route.reported, routes[1]->reported)) {
        if (!names_a_backend(change.attribute)) continue;
        text += fmt::format("; the reported {} was {} against {}", change.attribute,
                            quoted_values(change.before), quoted_values(change.after));
    }
    return text;
}

bool DivergenceFinding::is_ended_by(const TestRecord& later) const {
    // By both, since a clock can step back.
    const bool is_later = later.test_epoch > test->last_epoch && later.link.number >= test->link.number;
    return is_later && std::ranges::any_of(routes, [&](const RouteRecord* then) {
               const RouteRecord* now = later.find(then->name);
               return now != nullptr && has_moved(*then, *now);
           });
}

std::vector<DivergenceFinding> findings_of(const TestRecord& test) {
    std::vector<DivergenceFinding> findings;
    for (const RouteRecord& route : test.routes) {
        if (route.stability == Stability::Varying) findings.push_back({FindingKind::Varies, {&route}, &test});
    }
    for (const Drift& drift : test.drift) {
        if (const RouteRecord* route = test.find(drift.route); drift.halts && route != nullptr)
            findings.push_back({FindingKind::Drifted, {route}, &test});
    }
    for (const Names& pair : test.differing) {
        const std::vector routes{test.find(pair[0]), test.find(pair[1])};
        if (routes[0] != nullptr && routes[1] != nullptr)
            findings.push_back({FindingKind::Differ, routes, &test});
    }
    return findings;
}

RouteGroups group_by_findings(const Names& routes, const Names& sound,
                              const std::vector<DivergenceFinding>& findings, const TestRecord& test) {
    const auto is_condemned = [&](const std::string& route) {
        return std::ranges::any_of(findings, [&](const DivergenceFinding& finding) {
            return finding.kind != FindingKind::Differ && concerns(finding, route);
        });
    };
    const auto fits = [&](const std::string& route, const Names& group) {
        return std::ranges::none_of(findings, [&](const DivergenceFinding& finding) {
            return concerns(finding, route) &&
                   std::ranges::any_of(group, [&](const auto& other) { return concerns(finding, other); });
        });
    };
    RouteGroups result;
    std::vector<Names>& groups = result.compatible;
    for (const std::string& route : sound) {
        if (is_condemned(route)) continue;
        const auto group = std::ranges::find_if(groups, [&](const Names& each) { return fits(route, each); });
        (group == groups.end() ? groups.emplace_back() : *group).push_back(route);
    }
    std::ranges::stable_sort(groups, std::greater{}, [&](const Names& group) {
        return std::pair(group.size(), test.find(group[0])->pass_rate.value_or(0));
    });
    result.tied = groups.size() > 1 && groups[0].size() == groups[1].size();
    for (const std::string& route : routes) {
        if (is_condemned(route) ||
            (std::ranges::count(sound, route) > 0 && std::ranges::count(groups[0], route) == 0))
            result.divergent.push_back(route);
    }
    return result;
}

std::string shortfall(const TestRecord& test, const std::string& route, const Determinism& rules) {
    const RouteRecord* record = test.find(route);
    if (record == nullptr || !record->probed) return "was not probed";
    if (test.cases < rules.min_cases)
        return fmt::format("was asked {}, and min_cases is {}", counted(test.cases, "case"), rules.min_cases);
    if (record->replayed) return "repeats its reply ids, as a cache would";
    if (!record->doubt.empty()) return record->doubt;
    if (record->fewest_replies < rules.min_rollouts) {
        return fmt::format("has a case with {}, and min_rollouts is {}",
                           counted(record->fewest_replies, "usable reply", "usable replies"),
                           rules.min_rollouts);
    }
    return record->stability == Stability::Stable ? "" : "was not seen to repeat itself";
}

std::string drift_sentence(const Drift& drift) {
    const std::string since = format_time(to_microseconds(drift.since_epoch));
    std::string text;
    if (drift.p) {
        text = fmt::format("{} differs from its test of {} beyond its own noise (p = {:.2g})", drift.route,
                           since, *drift.p);
    } else if (drift.returned) {
        text = fmt::format("{} has come back into line since its test of {}", drift.route, since);
    } else if (drift.outputs_changed) {
        text = fmt::format("{} gave other outputs than in its test of {}", drift.route, since);
    } else {
        text = fmt::format("{} describes itself otherwise than in its test of {}", drift.route, since);
    }
    if (!drift.cases.empty()) text += ", as on case " + printable(join(drift.cases), 60);
    for (const AttributeChange& change : drift.attributes) {
        text += fmt::format("; its reported {} went from {} to {}", change.attribute,
                            quoted_values(change.before), quoted_values(change.after));
    }
    return text;
}

}  // namespace isoprobe
