#pragma once

#include <map>

#include "engine/analysis/over_time/changes_over_time.h"
#include "engine/analysis/over_time/reply_series.h"

namespace isoprobe {

/// Adds to `found` what one route's series show. They are by eval, and in order. `found` has its deploys.
void add_route_changes(const std::string& function, const std::string& route,
                       const std::map<std::string, ReplySeries>& by_eval, ChangesOverTime& found);

}  // namespace isoprobe
