// From a run and its baseline to the hits and misses that the sequential gate works on.
#pragma once

#include "engine/analysis/sequential/sequential_plan.h"
#include "engine/analysis/variance/usual_replies.h"

namespace isoprobe {

/// The probed routes of an eval on which a rate or the baseline is to be checked.
std::vector<int> routes_gated_in_sequence(const Run& run, int eval);

struct WatchedRoute {
    WatchedRoute(const UsualReplies& usual, int route_index);

    int route;
    /// A reply hits if it does in all of these. A field that is always noisy would hide the others.
    std::vector<std::string> aspects;
    int fields_left_out = 0;
    SequentialPlan plan;
    std::string why_unfit;  ///< empty if the gate can run. It continues the route's name

    /// Of the run's replies to a case, by rollout.
    std::string marks(const UsualReplies& usual, int case_index) const;
    std::string marks_in(const UsualReplies& usual, const std::string& aspect_name, int case_index) const;
};

}  // namespace isoprobe
