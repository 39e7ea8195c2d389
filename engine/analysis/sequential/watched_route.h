// From a run and its baseline to the hits and misses that the sequential gate works on.
#pragma once

#include "engine/analysis/sequential/sequential_plan.h"
#include "engine/analysis/variance/usual_replies.h"

namespace isoprobe {

/// The probed routes of an eval on which a rate or the baseline is to be checked.
std::vector<int> routes_gated_in_sequence(const Run& run, int eval);

/// The `usual` that it is made from must outlive it.
class WatchedRoute {
public:
    WatchedRoute(const UsualReplies& usual, int route_index);

    /// Of the run's replies to a case, by rollout.
    std::string marks(int case_index) const;
    std::string marks_in(const std::string& aspect_name, int case_index) const;
    /// `aspects`, and the fields that replies have now but the baseline had not.
    std::vector<std::string> aspects_now() const;
    /// A gate that each case's first reply shows to be broken, as a clause that continues the route's name.
    /// The test can miss that where it does not watch all that the gate counts. Empty if there is none.
    std::string gate_in_doubt() const;

    int route;
    /// A reply hits if it does in all of these. A field that is always noisy would hide the others, so it is
    /// watched only for values that the baseline never had.
    std::vector<std::string> aspects;
    int fields_left_out = 0;
    SequentialPlan plan;
    std::string why_unfit;  ///< empty if the gate can run. It continues the route's name

private:
    const UsualReplies& usual_;
    mutable std::map<std::string, Marks> seen_;  // by aspect
};

}  // namespace isoprobe
