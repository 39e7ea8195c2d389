// Statistics of a route's pass rates, one for each rollout, in time order.
#pragma once

#include <optional>
#include <vector>

#include "engine/analysis/statistics/estimates.h"

namespace isoprobe {

inline constexpr int gate_rollouts = 10;
inline constexpr int assessed_rollouts[] = {5, gate_rollouts, 20, 50};
inline constexpr double fall_significance = 0.04;

double mean_of(const std::vector<double>& values);
/// By linear interpolation, as NumPy's default.
double percentile(std::vector<double> values, double percent);

/// The variance of one rollout's rate, widened for correlation in time and for one unseen flip.
/// Needs two rates.
double rollout_variance(const std::vector<double>& rates, int cases);
std::optional<Interval> rerun_interval(const std::vector<double>& rates, int cases);

/// p10 − 0.02, rounded down to two decimals.
double recommended_gate(double p10);
/// The gate is lower by `allowance`.
std::optional<Budget> recommend_budget(const std::vector<double>& rates, int cases, double allowance = 0,
                                       double unseen_variance = 0);
/// For any gate. Needs two rates. `unseen_variance` is that of their mean which they all share, and so do not
/// show.
GateErrorRates assess_gate(const std::vector<double>& rates, int cases, double gate, int rollouts,
                           double unseen_variance = 0);

/// A one-sided Welch test on the rollout rates of the same cases, with `rollout_variance`. Needs two a side.
double p_of_fall(const std::vector<double>& before, const std::vector<double>& after, int cases);

/// The same on the arcsine scale, where a fall near 100% does not hide behind the variance that it adds.
/// `unseen_variance` is that of `before`.
double p_of_fall_near_one(std::vector<double> before, std::vector<double> after, int cases,
                          double unseen_variance);

}  // namespace isoprobe
