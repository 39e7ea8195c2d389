#pragma once

#include "engine/store/run.h"

namespace isoprobe {

/// Orders the turns of each case's episodes so that equal calls have equal places, since calls in parallel
/// end in any order. Then each episode reports the backend of the first turn at which the case's replies
/// differ.
void align_episodes(Run& run);

}  // namespace isoprobe
