#pragma once

#include <vector>

#include "engine/probe/route_client.h"

namespace isoprobe {

/// Fixed prompts at temperature 1 under a fixed seed, each asked twice: routes that sample alike reply
/// alike. Their slots have the purpose "canary", the prompt's number as case and the repeat as rollout.
std::vector<Request> canary_requests();

}  // namespace isoprobe
