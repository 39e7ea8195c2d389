#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Fills in each route's own budget, and the gates of `calibration` and `agreement_calibration`.
/// `settle_budget` finishes them, once every eval has its own.
void calibrate(const Replies& replies, EvalResult& result);

/// The pass rate that users get: the routes' rates by their shares. Routes without a share split the rest.
Metric traffic_weighted_rate(const Suite& suite, const EvalResult& result);

}  // namespace isoprobe
