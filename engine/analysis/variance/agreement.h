// The strict question: did a route repeat itself, and which routes gave the same outputs?
#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Fills in `identical`, `pairwise_agreement`, `stability` and its bounds.
void measure_agreement(const Replies& replies, RouteResult& result);

/// Fills in `compatible`, `divergent` and `unknown` from the routes' stability.
void group_routes(const Replies& replies, EvalResult& result);

/// For two stable routes, the cases on which their outputs are not the same.
std::vector<int> unequal_cases(const Replies& replies, int first, int second);

}  // namespace isoprobe
