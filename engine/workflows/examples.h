#pragma once

#include "engine/analysis/route_ranking.h"
#include "engine/workflows/baseline_run.h"

namespace isoprobe {

/// A case that shows a route's trouble: what it used to get, also gets or should get, and what it got here.
struct Example {
    int eval = 0;
    int route = 0;
    int case_index = 0;
    enum class Source { Baseline, ThisRun, Expected };
    Source source = Source::ThisRun;  ///< of `before`
    std::string field;                ///< empty for the whole reply
    std::string before, after;
    int count = 0;        ///< of the route's or the backend's replies that missed, `after` among them
    std::string backend;  ///< that gave it, if the cause blames one
};

/// With right answers, each `before` is right and each `after` is wrong. The commonest come first.
std::vector<Example> examples_of(const OpenedRun& run, const EvalResult& result, const RankedRoute& ranked,
                                 std::size_t most);

}  // namespace isoprobe
