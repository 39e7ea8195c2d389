// The part of a route's disagreement that is no noise: cases where it keeps giving one other reply.
#pragma once

#include <functional>

#include "engine/analysis/causes/shares.h"

namespace isoprobe {

/// The form of seven in ten of the route's replies to the case, leaving out those that a cause has taken.
int steady_form(const Shares& shares, int route, int case_index);

struct SteadyPart {
    /// The cases whose steady form no cause has taken, and that `counts` accepts, given case and form.
    SteadyPart(const Shares& shares, int route, const std::function<bool(int, int)>& counts);

    /// Random flips make a few cases seem steady too, but few of those never flip back.
    bool is_beyond_chance() const {
        return 3L * firm_cases >= std::ssize(cases) && 5 * firm_cases > flaky_cases;
    }

    std::vector<int> cases;
    int firm_cases = 0, flaky_cases = 0;
    Claim replies;
};

/// How much of the route's remaining disagreement lies beyond `noise`, a rate that was measured on so many
/// replies. It is 0 unless chance cannot explain the excess.
double excess_over(const Shares& shares, int route, double noise, double replies);

}  // namespace isoprobe
