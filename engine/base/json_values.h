// For the sources that write JSON reports.
#pragma once

#include "engine/base/json.h"

namespace isoprobe {

inline OrderedJson or_null(std::optional<double> metric) {
    return metric ? OrderedJson(*metric) : OrderedJson();
}

inline OrderedJson or_null(const std::string& text) {
    return text.empty() ? OrderedJson() : OrderedJson(text);
}

template <class Items, class Convert>
OrderedJson list(const Items& items, Convert convert) {
    OrderedJson array = OrderedJson::array();
    for (const auto& item : items) array.push_back(convert(item));
    return array;
}

}  // namespace isoprobe
