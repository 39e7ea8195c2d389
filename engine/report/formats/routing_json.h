#pragma once

#include "engine/analysis/analysis.h"
#include "engine/base/json_fwd.h"

namespace isoprobe {

/// Adds `pairs` and `cache` to an eval's report.
void add_routing_json(const Analysis& analysis, const EvalResult& result, OrderedJson& report);

}  // namespace isoprobe
