#include "engine/store/sequential_finding.h"

#include <algorithm>
#include <array>

#include "engine/base/json.h"
#include "engine/base/json_numbers.h"

namespace isoprobe {
namespace {

constexpr std::array<std::string_view, 3> outcome_names{"undecided", "passed", "regressed"};

Json counts_json(const SequentialCounts& counts) {
    return {counts.old_hits, counts.old_replies, counts.hits, counts.replies};
}

SequentialCounts counts_in(const Json& json) {
    return {whole_number_of<int>(json.at(0)), whole_number_of<int>(json.at(1)),
            whole_number_of<int>(json.at(2)), whole_number_of<int>(json.at(3))};
}

Json group_json(const CaseGroup& group) {
    return {{"cases", group.cases},
            {"drop", group.drop ? Json(*group.drop) : Json()},
            {"fell", group.fell},
            {"counts", counts_json(group.counts)}};
}

CaseGroup group_in(const Json& json) {
    return {whole_number_of<int>(json.at("cases")),
            json.at("drop").is_null() ? std::nullopt : std::optional(json.at("drop").get<double>()),
            json.at("fell"), counts_in(json.at("counts"))};
}

}  // namespace

std::string encode_sequential_finding(const SequentialFinding& finding) {
    Json broken = Json::array();
    for (const auto& [index, counts] : finding.broken)
        broken.push_back({{"case", index}, {"counts", counts_json(counts)}});
    return dump(Json{{"eval", finding.eval},
                     {"outcome", outcome_names.at(static_cast<std::size_t>(finding.outcome))},
                     {"why_undecided", finding.why_undecided},
                     {"tries", finding.tries},
                     {"pauses", finding.pauses},
                     {"watched_cases", finding.watched_cases},
                     {"cleared_cases", finding.cleared_cases},
                     {"fields_left_out", finding.fields_left_out},
                     {"steady", group_json(finding.steady)},
                     {"flaky", group_json(finding.flaky)},
                     {"broken", broken}});
}

SequentialFinding decode_sequential_finding(std::string_view encoded, int route) {
    const Json json = try_parse_json(encoded).value_or(Json());
    const auto number = [&](const char* key) { return whole_number_of<int>(json.at(key)); };
    const auto* const name = std::ranges::find(outcome_names, json.at("outcome").get<std::string>());
    if (name == outcome_names.end()) throw std::runtime_error("its sequential gate has an unknown outcome");
    SequentialFinding finding{number("eval"),
                              route,
                              static_cast<SequentialFinding::Outcome>(name - outcome_names.begin()),
                              json.at("why_undecided"),
                              number("tries"),
                              number("pauses"),
                              number("watched_cases"),
                              number("cleared_cases"),
                              number("fields_left_out"),
                              group_in(json.at("steady")),
                              group_in(json.at("flaky"))};
    for (const Json& each : json.at("broken"))
        finding.broken.emplace_back(whole_number_of<int>(each.at("case")), counts_in(each.at("counts")));
    return finding;
}

}  // namespace isoprobe
