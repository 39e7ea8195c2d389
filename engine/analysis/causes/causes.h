// From what a run recorded, and what a diagnosis tried, to named causes. Only an experiment makes one
// "shown".
#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Fills in `causes`, each route's `splits`, and a diagnosis's `experiments` and `traces`.
void find_causes(const Replies& replies, EvalResult& result);

// Its steps. Each reads what those before it left in `result`.

/// Why single routes vary, or only seem not to.
std::vector<Cause> explain_routes(const Replies& replies, const EvalResult& result);
/// Why routes differ from each other.
std::vector<Cause> explain_differences(const Replies& replies, const EvalResult& result);

/// A `format-only` cause, if the routes' replies to some case differ in bytes and agree at a looser level.
std::optional<Cause> explain_by_format(const Replies& replies, const std::vector<int>& routes);

/// Null outside a diagnosis.
const Experiment* experiment_on(const EvalResult& result, int route, CauseKind cause);

}  // namespace isoprobe
