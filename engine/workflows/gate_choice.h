// The two ways to gate on a calibration: a fixed number of rollouts, or the sequential gate.
#pragma once

#include "engine/analysis/analysis.h"
#include "engine/workflows/estimate.h"

namespace isoprobe {

/// For all routes and evals together. Where they differ in what they catch, this has the worst.
struct GateOption {
    Spending spending;
    double false_alarm = 0;
    int breakable_cases = 0;  ///< of which a single one would be caught if it broke outright
    Metric drop;              ///< the fall of all cases together that it catches
    Metric flaky_drop;        ///< the same for a fall of only the flaky cases
};

struct GateChoice {
    int cases = 0;
    bool has_flaky_cases = false;
    GateOption fixed;
    std::optional<GateOption> sequential;
    std::string why_not_sequential;  ///< a clause
};

/// A check of the suite that a sequential run cannot make; empty if there is none.
std::string check_that_needs_fixed_run(const Suite& suite);

/// For the recommended budget. Empty if the analysis has none.
std::optional<GateChoice> weigh_gates(const Run& run, const Analysis& analysis);

}  // namespace isoprobe
