#pragma once

#include <string>
#include <vector>

#include "engine/analysis/replies.h"

namespace isoprobe {

/// For each case, one route's replies in the order in which they were asked for.
using RepliesByCase = std::vector<std::vector<const Outcome*>>;

/// The items of every case, in one list.
template <class Item>
std::vector<Item> flattened(const std::vector<std::vector<Item>>& by_case) {
    std::vector<Item> all;
    for (const std::vector<Item>& items : by_case) all.insert(all.end(), items.begin(), items.end());
    return all;
}

RepliesByCase measured_replies(const Replies& replies, int route);

/// The recorded attributes that go with the outputs, in the order of the causes that they suggest.
std::vector<AttributeSplit> find_attribute_splits(const Replies& replies, const RepliesByCase& by_case);

}  // namespace isoprobe
