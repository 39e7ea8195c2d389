// Boost.Math behind plain functions, so that one file pays for its headers.
#pragma once

#include "engine/analysis/statistics/estimates.h"

namespace isoprobe {

double student_cdf(double x, double degrees);
double student_quantile(double probability, double degrees);
/// Clopper and Pearson's 95% interval for the share of hits. The counts need not be whole.
Interval binomial_interval(double hits, double misses);
double beta_quantile(double a, double b, double probability);
double log_beta(double a, double b);
double chi_squared_tail(double x, double degrees);
/// P(Binomial(wins + losses, ½) ≥ wins).
double sign_test(int wins, int losses);
/// Fisher's exact test: the chance that the second group has so few hits, if both hit equally often.
double fisher_fewer(int first_hits, int first_total, int second_hits, int second_total);
/// C(n, k), or infinity if a double cannot hold it.
double combinations(int n, int k);

}  // namespace isoprobe
