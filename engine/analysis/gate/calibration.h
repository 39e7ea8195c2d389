#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Fills in `calibration` and `agreement_calibration`.
void calibrate(const Replies& replies, EvalResult& result);

/// The pass rate that users get: the routes' rates by their shares. Routes without a share split the rest.
Metric traffic_weighted_rate(const Suite& suite, const EvalResult& result);

}  // namespace isoprobe
