// Did a route's answers change since the baseline? Each field is tested alone, so a noisy one hides no other.
#pragma once

#include "engine/analysis/gate/rate.h"
#include "engine/analysis/variance/usual_replies.h"

namespace isoprobe {

/// The local judge of meaning takes some rewordings for contradictions, so a fall this small shows nothing.
double judge_allowance(const Replies& replies, const std::string& aspect_name);

/// The baseline's marks for a case on a route; empty if it has none.
std::string baseline_marks(const UsualReplies& usual, const std::string& aspect_name, int route,
                           int case_index);

/// Adds the case's usual value in the baseline, and the commonest among the misses in `marks`.
ChangedCase with_texts(const UsualReplies& usual, int route, ChangedCase changed, const std::string& marks);

/// Why the eval's baseline cannot be used for the route; empty if it can.
std::string why_baseline_unfit(const UsualReplies& usual, int route);
/// Whether so few of an eval's cases are too few to speak for it.
bool lacks_too_many_cases(int compared, int cases);

class BaselineTests {
public:
    /// `false_alarm` is for all the tests of one route.
    BaselineTests(const UsualReplies& usual, double false_alarm) : usual_(usual), false_alarm_(false_alarm) {}

    /// `marks` are the route's, by aspect: of its passes if the eval has right answers, and else against the
    /// values that were usual on this route.
    BaselineResult test(int route, const std::map<std::string, Marks>& marks);

private:
    const KnownSpells& spells_in_baseline(const std::string& aspect_name);

    const UsualReplies& usual_;
    double false_alarm_;
    std::map<std::string, KnownSpells> spells_;
};

}  // namespace isoprobe
