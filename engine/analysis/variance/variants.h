#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Fills in `cases`, and each route's `logprobs`.
void collect_variants(const Replies& replies, EvalResult& result);

}  // namespace isoprobe
