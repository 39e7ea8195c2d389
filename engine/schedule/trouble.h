// Which routes and cases of an earlier run are worth a diagnosis's requests.
#pragma once

#include <string>
#include <vector>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// The names of those that broke a check. If none did, the outliers, or else those that diverge. If all are
/// fine, none.
std::vector<std::string> routes_in_trouble(const Analysis& earlier);

/// The name of the route outside `troubled` that agrees most with the usual replies; empty if there is none.
std::string healthiest_route(const Analysis& earlier, const std::vector<std::string>& troubled);

struct TroubledCases {
    std::vector<int> cases;   ///< the worst first
    bool have_moved = false;  ///< since the baseline
};
/// On these routes, or on all if there are none.
TroubledCases cases_in_trouble(const Suite& suite, const EvalResult& earlier,
                               const std::vector<std::string>& routes);

}  // namespace isoprobe
