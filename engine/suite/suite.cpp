#include "engine/suite/suite.h"

#include "engine/base/text.h"

namespace isoprobe {

std::string name_of(Level level) {
    if (level == Level::Bytes) return "bytes";
    return level == Level::ParsedJson ? "json" : "answer";
}

std::optional<Level> level_named(std::string_view name) {
    for (const Level level : all_levels) {
        if (name_of(level) == name) return level;
    }
    return std::nullopt;
}

Sampling Sampling::with(const Sampling& overrides) const {
    Sampling merged = overrides;
    merged.values.insert(values.begin(), values.end());
    std::erase_if(merged.values, [](const auto& parameter) { return parameter.second == "null"; });
    return merged;
}

std::optional<double> Sampling::number(const std::string& name) const {
    const auto found = values.find(name);
    return found == values.end() ? std::nullopt : parse_number(found->second);
}

double Price::of(double prompt, double cached, double completion) const {
    return ((prompt - cached) * input + cached * cached_input.value_or(input) + completion * output) / 1e6;
}

bool scores_alike(const Eval& a, const Eval& b) {
    return a.scorer == b.scorer && a.extract == b.extract && a.extract_expected == b.extract_expected &&
           a.threshold == b.threshold;
}

std::optional<double> Eval::gate_for(const Route& route) const {
    auto found = pass_rates.find(route.name);
    if (found == pass_rates.end()) found = pass_rates.find("default");
    return found == pass_rates.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace isoprobe
