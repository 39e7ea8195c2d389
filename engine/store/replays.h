#pragma once

#include "engine/store/run.h"

namespace isoprobe {

/// Sets `replayed` on each reply that has the id and the output of an earlier one to its case. A gateway that
/// answers from its cache often says so in no header, and all those replies are one draw from the model.
void mark_replays(Run& run);

}  // namespace isoprobe
