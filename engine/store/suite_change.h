// Whether two sessions asked the same of the same routes, so that their replies may share a run.
#pragma once

#include <string>

#include "engine/suite/suite.h"

namespace isoprobe {

/// The first setting that differs, such as "evals/0/rollouts was 10 and is 50"; empty if none does. The cases
/// are left out, and so is how a route is reached, paced and paid for.
std::string changed_setting(const Suite& before, const Suite& after);

}  // namespace isoprobe
