#pragma once

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// For a sampled import: makes the route's counts and pass rate those of all its records, and takes back what
/// the sample alone cannot show.
void count_set_aside(const Run& run, RouteResult& route);

}  // namespace isoprobe
