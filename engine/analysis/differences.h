// The useful question where every route varies: which routes differ beyond their own noise?
#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Fills in `pairs` and `outliers`.
void compare_routes(const Replies& replies, Depth depth, EvalResult& result);

}  // namespace isoprobe
