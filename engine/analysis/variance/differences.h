// The useful question where every route varies: which routes differ beyond their own noise?
#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Fills in `pairs` and `outliers`.
void compare_routes(const Replies& replies, Depth depth, EvalResult& result);

/// Those of `routes` that differ from each of a majority of them among which no difference was found.
std::vector<int> find_outliers(const std::vector<RoutePair>& pairs, const std::vector<int>& routes);

}  // namespace isoprobe
