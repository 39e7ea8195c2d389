#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// A missing reply is neither a pass nor a failure: the result must hold whichever it would have been.
CheckResult judge_rate(int passes, int missing, int planned, double gate);

/// Makes each check that the run declared. Fills in `gate`, and each route's own `gate` and `verdict`. Routes
/// are never pooled.
void apply_gate(const Replies& replies, EvalResult& result);

}  // namespace isoprobe
