#pragma once

#include "engine/suite/setting.h"
#include "engine/suite/suite.h"

namespace isoprobe {

Sampling read_sampling(const Setting& setting);
std::vector<Route> read_routes(const Setting& list);

}  // namespace isoprobe
