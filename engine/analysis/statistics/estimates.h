#pragma once

#include <optional>
#include <vector>

namespace isoprobe {

/// Empty where it cannot be computed.
using Metric = std::optional<double>;

struct Interval {
    double low = 0;
    double high = 0;
};

/// The share of a route's replies that hit, for each rollout in time order.
struct RolloutRates {
    std::vector<double> rates;
    int cases = 0;
    double case_noise = 0;       ///< the standard deviation that flaky cases alone would give a rate
    double unseen_variance = 0;  ///< of their mean. All rollouts share it, so they do not show it
};

struct Budget {
    double gate = 0;
    int rollouts = 0;
    double false_alarm = 0;
    double detectable_drop = 0;
    bool provisional = false;
};

/// What one route's gate would do over runs of this many rollouts.
struct GateErrorRates {
    int rollouts = 0;
    double false_alarm = 0;      ///< from the noise that the calibration saw
    double detectable_drop = 0;  ///< the fall in the rate that it catches 80% of the time
    double baseline_drop = 0;    ///< the same for the check against the baseline file
};

}  // namespace isoprobe
