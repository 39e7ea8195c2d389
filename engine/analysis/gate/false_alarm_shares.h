// The false alarms that an exit code may have, and how its checks share them.
#pragma once

#include "engine/store/run.h"

namespace isoprobe {

/// For all routes, evals and checks together. It holds for `compare`, and for a budget of 50 rollouts.
inline constexpr double most_false_alarms = 0.05;
/// The part of that which a baseline gets beside the gates.
inline constexpr double baseline_false_alarm = 0.01;
inline constexpr double sequential_false_alarm = 0.01;

/// What one route of one eval may spend on the tests of its mean and its cases against the eval's baseline.
double mean_and_case_false_alarm(const Run& run, const Eval& eval);
/// The same where the baseline is a file, or will be.
double baseline_file_false_alarm(const Run& run);
/// The same where it is a run. That also has the test of whether replies grew flakier.
double comparison_false_alarm(const Run& run);
double flakier_false_alarm(const Run& run);

}  // namespace isoprobe
