// Which routes are in trouble, how badly, and which cause accounts for it. The headline, the charts' rows and
// the review all follow this order.
#pragma once

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// From the least to the worst.
enum class Trouble {
    None,
    Differs,    ///< from the other routes or from itself, though no check forbids that
    Unchecked,  ///< a check on it could not be made
    Divergent,  ///< and determinism is required
    Failed      ///< it broke its budget, or regressed from the baseline
};

struct RankedRoute {
    const RouteResult* route = nullptr;
    Trouble trouble = Trouble::None;
    const Check* check = nullptr;        ///< the one that put it there, if any did
    RateKind kind = RateKind::PassRate;  ///< of the rate that matters
    Metric before, now;                  ///< set only if that rate fell from the baseline, beyond the noise
    double shortfall = 0;                ///< of that rate, from the baseline or else from the gate
    bool held_its_checks = false;        ///< it has some, and all held
    int always_wrong = 0;  ///< cases; set only if they alone put it under its gate, and it did not fall
    const RouteResult* better = nullptr;  ///< a route that gets most of those cases right
    bool is_divergent = false;            ///< it broke the determinism check, whatever else it broke
    const Cause* cause = nullptr;         ///< null unless a named one accounts for much of the trouble
};

/// The finding that says what is known of the route's unexplained rest. Null if it has none.
const Cause* unexplained_on(const EvalResult& result, int route);

/// The worst first. They point into `result`.
std::vector<RankedRoute> rank_routes(const Suite& suite, const EvalResult& result);
/// By their verdict, and then by their worst route.
std::vector<const EvalResult*> rank_evals(const Analysis& analysis);
const EvalResult& worst_eval(const Analysis& analysis);

}  // namespace isoprobe
