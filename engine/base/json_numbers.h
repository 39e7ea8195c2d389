// For source files only, as json.h is.
#pragma once

#include <concepts>
#include <utility>

#include "engine/base/json.h"

namespace isoprobe {

/// Throws Json::exception unless it is a whole number that fits. The library's own `get` would wrap it.
template <std::integral T>
T whole_number_of(const Json& value) {
    const bool fits = value.is_number_unsigned()
                          ? std::in_range<T>(value.get<std::uint64_t>())
                          : value.is_number_integer() && std::in_range<T>(value.get<std::int64_t>());
    if (!fits) throw Json::out_of_range::create(406, "a whole number is missing or out of range", nullptr);
    return value.get<T>();
}

}  // namespace isoprobe
