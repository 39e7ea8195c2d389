// Which cases are worth experimenting on. They are picked on earlier replies and tested on new ones, so the
// picking cannot bias a test.
#pragma once

#include <vector>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// The cases with several variants over all routes, the most evenly split first.
std::vector<int> split_cases(const EvalResult& result);

struct FragileCases {
    std::vector<int> own;  ///< those on which the route varied; if there are none, all, the likeliest first
    std::vector<int> shared;    ///< the same for every route: the split cases, or else all
    std::vector<int> compared;  ///< those on which its commonest reply or another route's is not everyone's
};

FragileCases fragile_cases(const EvalResult& pilot, int route);

}  // namespace isoprobe
