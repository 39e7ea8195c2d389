#pragma once

#include "engine/report/document/chart_data.h"

namespace isoprobe {

/// Bins of values that are mostly multiples of `step`, as the rates of rollouts are. Each bin lies wholly on
/// its values' side of the gate. They have no `meaning` yet.
std::vector<Bin> histogram(std::vector<double> values, const Axis& axis, double step, Metric gate = {});

}  // namespace isoprobe
