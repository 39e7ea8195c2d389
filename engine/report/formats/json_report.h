#pragma once

#include <string>

#include "engine/analysis/analysis.h"
#include "engine/base/json_fwd.h"

namespace isoprobe {

/// One object for each eval, a line each. Its keys are a contract: add to them, never rename them.
std::string json_report(const Analysis& analysis);

/// The `verdict`, the `reasons` and the `checks`.
OrderedJson gate_json(const std::vector<Check>& checks);

}  // namespace isoprobe
