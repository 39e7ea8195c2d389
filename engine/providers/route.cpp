#include "engine/providers/route.h"

#include <algorithm>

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

double Price::of(double prompt, double cached, double written, double completion) const {
    return ((prompt - cached - written) * input + cached * cached_input.value_or(input) +
            written * cache_write.value_or(input) + completion * output) /
           1e6;
}

double Price::at_most(double prompt, double completion) const {
    return std::max(of(prompt, 0, 0, completion), of(prompt, 0, prompt, completion));
}

}  // namespace isoprobe
