// The causes that a run's recorded attributes support. Nothing was changed, so none is more than
// "associated".
#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Why single routes vary, or only seem not to.
std::vector<Cause> explain_routes(const Replies& replies, const EvalResult& result);

/// Why routes differ from each other. `result.causes` must hold those of `explain_routes`.
std::vector<Cause> explain_differences(const Replies& replies, const EvalResult& result);

/// A `format-only` cause, if the routes' replies to some case differ in bytes and agree at a looser level.
std::optional<Cause> explain_by_format(const Replies& replies, const std::vector<int>& routes);

}  // namespace isoprobe
