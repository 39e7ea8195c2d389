#pragma once

#include "engine/analysis/variance/usual_replies.h"

namespace isoprobe {

/// Fills in `sequential` and each route's `against_baseline`, from the findings that the run stores. It takes
/// out the shares of replies that `result` has, since these were chosen by their results.
void describe_sequential(const UsualReplies& usual, EvalResult& result);

}  // namespace isoprobe
