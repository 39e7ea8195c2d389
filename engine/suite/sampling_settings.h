#pragma once

#include "engine/suite/setting.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// The request parameters of a suite, an eval or a route: its `sampling`, and its `tools`, `tool_choice` and
/// `response_format`, which may stand inside `sampling` or beside it.
Sampling read_parameters(const Setting& owner);

}  // namespace isoprobe
