#pragma once

#include "engine/suite/setting.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// `usual_name` stands in for a missing `name`, unless it is empty.
Route read_route(const Setting& setting, const std::string& usual_name = "");
std::vector<Route> read_routes(const Setting& list);

}  // namespace isoprobe
