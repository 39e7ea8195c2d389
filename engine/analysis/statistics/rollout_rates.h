// Statistics of a route's rates, one for each rollout, in time order.
#pragma once

#include <optional>
#include <vector>

#include "engine/analysis/statistics/estimates.h"

namespace isoprobe {

double mean_of(const std::vector<double>& values);
/// By linear interpolation, as NumPy's default.
double percentile(std::vector<double> values, double percent);
/// Needs two values.
double sample_variance(const std::vector<double>& values);
/// Welch-Satterthwaite, for two means with these variances from these many rollouts.
double welch_degrees(double first, double first_count, double second, double second_count);

/// The variance of one rollout's rate, widened for correlation in time and for one unseen flip.
/// Needs two rates.
double rollout_variance(const std::vector<double>& rates, int cases);
/// 95%, for the rate that endless rollouts of the same cases would have.
std::optional<Interval> dataset_interval(const std::vector<double>& rates, int cases);

/// A one-sided Welch test on the arcsines of the rates of the same cases, where a fall near 100% does not
/// hide behind the variance that it adds. Needs two a side.
double p_of_fall(const RolloutRates& before, std::vector<double> after);

}  // namespace isoprobe
