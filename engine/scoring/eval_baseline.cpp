#include "engine/scoring/eval_baseline.h"

#include <tuple>

#include "engine/base/digest.h"
#include "engine/base/json_numbers.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr int baseline_format = 1;
constexpr const char* restore_baseline =
    "Restore it from version control, or delete it and run `isoprobe calibrate RUN --write SUITE`";

/// JSON stands as itself, so that a diff shows the one field that changed.
OrderedJson readable(const std::string& text) {
    const std::optional<Json> parsed = try_parse_json(text);
    return parsed && parsed->is_structured() && dump(*parsed) == text ? OrderedJson::parse(text)
                                                                      : OrderedJson(text);
}

OrderedJson baseline_case_json(const BaselineCase& each) {
    OrderedJson json{{"input", each.input}, {"usual", readable(each.usual)}};
    if (!each.other_usual.empty()) json["other_usual"] = each.other_usual;
    if (!each.also_seen.empty()) json["also_seen"] = each.also_seen;
    if (!each.marks.empty()) json["marks"] = each.marks;
    for (const auto& [key, value] :
         {std::pair{"case", each.name}, {"row", each.row}, {"prompt", each.prompt}}) {
        if (!value.empty()) json[key] = value;
    }
    return json;
}

BaselineCase read_baseline_case(const Json& json, int rollouts) {
    BaselineCase each{string_member(json, "case"), string_member(json, "row"), string_member(json, "prompt"),
                      string_member(json, "input"), as_text(json.at("usual"))};
    if (json.contains("other_usual")) json["other_usual"].get_to(each.other_usual);
    if (json.contains("also_seen")) json["also_seen"].get_to(each.also_seen);
    if (json.contains("marks")) json["marks"].get_to(each.marks);
    for (const auto& [name, routes] : each.marks) {
        for (const auto& [route, marks] : routes) {
            if (std::ssize(marks) != rollouts ||
                marks.find_first_not_of({mark::hit, mark::miss, mark::only_once, mark::unknown}) !=
                    std::string::npos)
                throw std::runtime_error("the marks of " + in_quotes(each.input) +
                                         " are not one for each rollout");
        }
    }
    return each;
}

}  // namespace

std::string BaselineCase::marks_of(const std::string& aspect_name, const std::string& route,
                                   int rollouts) const {
    const bool is_of_seen = aspect_name.starts_with(aspect::seen);
    if (const auto found = marks.find(aspect_name.substr(is_of_seen ? 1 : 0));
        found != marks.end() && found->second.contains(route)) {
        std::string own = found->second.at(route);
        if (is_of_seen) std::ranges::replace(own, mark::miss, mark::hit);
        std::ranges::replace(own, mark::only_once, mark::miss);
        return own;
    }
    // A reply that was missing was so in every aspect.
    std::string all_hit = aspect_name == aspect::reply ? std::string(rollouts, mark::hit)
                                                       : marks_of(aspect::reply, route, rollouts);
    std::ranges::replace(all_hit, mark::miss, mark::hit);
    return all_hit;
}

BaselineCase identify(const Case& each) {
    const auto hashed = [](const std::string& text) {
        return text.empty() ? "" : sha256_hex(text).substr(0, 12);
    };
    const std::string prompt = each.messages.empty() ? "" : each.messages.back().content;
    return {each.row.empty() ? each.name : "", hashed(each.row), hashed(prompt),
            start_of(prompt.empty() ? each.name : prompt, 100)};
}

std::string encode_baseline(EvalBaseline baseline) {
    std::ranges::stable_sort(baseline.cases, {}, [](const BaselineCase& each) {
        return std::tie(each.input, each.prompt, each.row);
    });
    OrderedJson json{{"isoprobe_baseline", baseline_format},
                     {"function", baseline.function},
                     {"eval", baseline.eval},
                     {"comparison", baseline.comparison},
                     {"scoring", baseline.has_scores ? OrderedJson(baseline.scoring) : OrderedJson()},
                     {"rollouts", baseline.rollouts},
                     {"routes", baseline.routes},
                     {"fields", baseline.fields},
                     {"by_type", baseline.by_type},
                     {"with_stock_texts", baseline.with_stock_texts},
                     {"recorded", baseline.facts},
                     {"cases", OrderedJson::array()}};
    for (const BaselineCase& each : baseline.cases) json["cases"].push_back(baseline_case_json(each));
    return json.dump(2, ' ', false, OrderedJson::error_handler_t::replace) + "\n";
}

EvalBaseline decode_baseline(const std::string& text, const std::string& path) {
    if (const std::size_t at = ("\n" + text).find("\n<<<<<<< "); at != std::string::npos)
        throw InputError({path, line_at(text, at)}, "the baseline file has a merge conflict",
                         "Take one side of it whole, or calibrate again on a run of the merged suite");
    const Json json = parse_json(text, {path, 1}, restore_baseline);
    if (!json.contains("isoprobe_baseline"))
        throw InputError({path}, "this is not a baseline file",
                         "Name one that `isoprobe calibrate RUN --write SUITE` wrote");
    if (json["isoprobe_baseline"] != baseline_format)
        throw InputError({path}, "this baseline file has a newer format", "Upgrade isoprobe");
    try {
        EvalBaseline baseline{json.at("function"),
                              json.at("eval"),
                              json.at("comparison"),
                              string_member(json, "scoring"),
                              json.at("scoring").is_string(),
                              whole_number_of<int>(json.at("rollouts")),
                              json.at("routes"),
                              json.at("fields")};
        if (baseline.rollouts < 1 || baseline.rollouts > 100'000)
            throw std::runtime_error("its rollouts are out of range");
        for (const Json& each : json.at("cases"))
            baseline.cases.push_back(read_baseline_case(each, baseline.rollouts));
        json.at("by_type").get_to(baseline.by_type);
        json.at("with_stock_texts").get_to(baseline.with_stock_texts);
        json.at("recorded").get_to(baseline.facts);
        if (baseline.cases.empty()) throw std::runtime_error("it has no cases");
        return baseline;
    } catch (const std::exception& error) {
        throw InputError({path}, "the baseline file is damaged: " + printable(error.what()),
                         restore_baseline);
    }
}

}  // namespace isoprobe
