#pragma once

#include <string>

#include "engine/analysis/analysis.h"
#include "engine/base/json_fwd.h"
#include "engine/workflows/gate_choice.h"

namespace isoprobe {

/// One object for each eval, a line each. Its keys are a contract: add to them, never rename them.
std::string json_report(const Analysis& analysis);
/// The same, with the choice between the gates.
std::string calibration_json(const Analysis& analysis, const std::optional<GateChoice>& choice);

/// The `verdict`, the `reasons` and the `checks`.
OrderedJson gate_json(const std::vector<Check>& checks);

}  // namespace isoprobe
