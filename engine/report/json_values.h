// For the sources that write JSON reports.
#pragma once

#include "engine/analysis/analysis.h"
#include "engine/base/json.h"

namespace isoprobe {

inline OrderedJson or_null(Figure figure) {
    return figure ? OrderedJson(*figure) : OrderedJson();
}

inline OrderedJson or_null(const std::optional<Interval>& interval) {
    return interval ? OrderedJson::array({interval->low, interval->high}) : OrderedJson();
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
