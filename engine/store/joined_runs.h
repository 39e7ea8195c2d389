#pragma once

#include "engine/store/run.h"

namespace isoprobe {

/// Whole runs of one suite, or imports of the same cases, as one run in memory whose rollouts follow one
/// another in time. Throws InputError for a run that is repeated or does not belong.
Run join_runs(std::vector<Run> runs);

}  // namespace isoprobe
