#pragma once

#include <optional>

namespace isoprobe {

/// Empty where it cannot be computed.
using Metric = std::optional<double>;

struct Interval {
    double low = 0;
    double high = 0;
};

struct Budget {
    double gate = 0;
    int rollouts = 0;
    double false_alarm = 0;
    double detectable_drop = 0;
    bool provisional = false;
};

/// What a gate would do over runs of this many rollouts, if conditions stay as calibrated.
struct GateErrorRates {
    int rollouts = 0;
    double false_alarm = 0;
    double detectable_drop = 0;  ///< the fall in pass rate that it catches 80% of the time
    double baseline_drop = 0;    ///< the same for a comparison with the calibration run
};

}  // namespace isoprobe
