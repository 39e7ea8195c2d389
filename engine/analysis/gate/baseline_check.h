// Did a route's answers change since the baseline? Each field is tested on its own, so a noisy one hides no
// other.
#pragma once

#include "engine/analysis/gate/rate.h"
#include "engine/analysis/variance/usual_replies.h"

namespace isoprobe {

/// For all routes, fields and cases of an eval together.
inline constexpr double baseline_false_alarm = 0.01;

/// The local judge of meaning takes some rewordings for contradictions, so a fall this small shows nothing.
double judge_allowance(const Replies& replies, const std::string& aspect_name);

/// The baseline's marks for a case on a route; empty if it has none.
std::string baseline_marks(const UsualReplies& usual, const std::string& aspect_name, int route,
                           int case_index);

/// `marks` are the route's, by aspect: of its passes if the eval has right answers, and else against the
/// values that were usual on this route.
BaselineResult test_against_baseline(const UsualReplies& usual, int route,
                                     const std::map<std::string, Marks>& marks);

}  // namespace isoprobe
