#pragma once

#include "engine/analysis/statistics/estimates.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// What the sequential gate would do on one route of one eval, if nothing has changed since the baseline.
struct SequentialForecast {
    int eval = 0;
    int route = 0;
    std::string why_unfit;  ///< empty if it can run. It continues the route's name
    int requests = 0;       ///< on average
    int watched_cases = 0;
    int flaky_cases = 0;
    Metric steady_drop, flaky_drop;  ///< that a pass rules out
};

/// Each eval of the suite has its baseline.
std::vector<SequentialForecast> forecast_sequential(const Suite& suite, bool includes_fallbacks);

}  // namespace isoprobe
