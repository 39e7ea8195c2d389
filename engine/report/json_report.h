#pragma once

#include <string>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// One object for each eval, a line each. Its keys are a contract: add to them, never rename them.
std::string json_report(const Analysis& analysis);

}  // namespace isoprobe
