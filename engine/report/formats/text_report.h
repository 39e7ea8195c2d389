#pragma once

#include <string>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// For a terminal. No control character from a model, server or dataset reaches it.
std::string text_report(const Analysis& analysis);

}  // namespace isoprobe
