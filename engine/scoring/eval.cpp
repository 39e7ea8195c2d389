#include "engine/scoring/eval.h"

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
