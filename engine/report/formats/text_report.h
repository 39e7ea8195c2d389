#pragma once

#include <string>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// For a terminal. No control character from a model, server or dataset reaches it.
/// The answer, in 25 lines for an eval of three routes.
std::string text_report(const Analysis& analysis);
std::string full_report(const Analysis& analysis);

}  // namespace isoprobe
