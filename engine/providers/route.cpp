#include "engine/providers/route.h"

#include "engine/base/text.h"

namespace isoprobe {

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

}  // namespace isoprobe
