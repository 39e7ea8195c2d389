#pragma once

#include "engine/runner/models/loaded_model.h"

namespace isoprobe::runner {

/// Reads {"request", "response"} lines on stdin and prints a verdict for each. Returns the exit code.
int replay_command(ModelOptions options, bool json);

}  // namespace isoprobe::runner
