// Statistics of a route's pass rates, one for each rollout, in time order.
#pragma once

#include <optional>
#include <vector>

#include "engine/analysis/analysis.h"

namespace isoprobe {

double mean_of(const std::vector<double>& values);
/// By linear interpolation, as NumPy's default.
double percentile(std::vector<double> values, double percent);

/// The variance of one rollout's rate, widened for correlation in time and for one unseen flip.
/// Needs two rates.
double rollout_variance(const std::vector<double>& rates, int cases);
std::optional<Interval> rerun_interval(const std::vector<double>& rates, int cases);

/// p10 − 0.02, rounded down to two decimals.
double recommended_gate(double p10);
std::optional<Budget> recommend_budget(const std::vector<double>& rates, int cases);

}  // namespace isoprobe
