#pragma once

#include "engine/runner/models/loaded_model.h"

namespace isoprobe::runner {

/// Reads a pair of texts from each line of stdin, and prints whether they contradict each other.
int meaning_command(const ModelOptions& options, bool with_logits);

}  // namespace isoprobe::runner
