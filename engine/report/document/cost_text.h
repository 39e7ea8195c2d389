#pragma once

#include "engine/suite/suite.h"

namespace isoprobe {

/// What Run would send and cost, or why it cannot run.
std::string cost_of_running(const Suite& suite);

}  // namespace isoprobe
