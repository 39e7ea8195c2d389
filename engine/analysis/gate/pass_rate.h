#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Fills in `pass_rate`, `pass_hat` and `budget`, for an eval with right answers.
void measure_pass_rate(const Replies& replies, RouteResult& result);

}  // namespace isoprobe
