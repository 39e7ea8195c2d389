#pragma once

#include <string>

#include "engine/analysis/changes/history.h"

namespace isoprobe {

std::string history_text(const History& history);
/// One object for each run, a line each.
std::string history_json(const History& history);

}  // namespace isoprobe
