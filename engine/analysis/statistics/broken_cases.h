// An exact test of each case, corrected for their number.
#pragma once

#include <vector>

namespace isoprobe {

struct CaseCounts {
    int old_hits = 0, old_replies = 0, hits = 0, replies = 0;

    double fall() const { return double(old_hits) / old_replies - double(hits) / replies; }
};

/// The places of the cases that fell by `least_fall` or more and beyond chance, by Fisher's test. If nothing
/// changed, the chance that there is any is at most `significance`.
std::vector<int> find_broken_cases(const std::vector<CaseCounts>& cases, double least_fall,
                                   double significance);

}  // namespace isoprobe
