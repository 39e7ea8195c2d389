// A route's results by label, and by the `group` column.
#pragma once

#include "engine/analysis/gate/rate.h"
#include "engine/analysis/variance/usual_replies.h"

namespace isoprobe {

/// Fills in each route's `labels` and `groups`. `agreement` is by route, and counts where there are no right
/// answers. A case's label is its expected answer, or else its usual reply, if those are few and short.
void slice_results(const UsualReplies& usual, const std::vector<Marks>& agreement, EvalResult& result);

}  // namespace isoprobe
