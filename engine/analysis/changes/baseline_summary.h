#pragma once

#include "engine/store/run.h"

namespace isoprobe {

/// One eval of a run as an encoded baseline. A baseline that the run was itself held to does not count.
std::string summarise_as_baseline(const Run& run, int eval);
/// The same with replies compared as `rules` compares them.
std::string summarise_as_baseline(const Run& run, int eval, const Eval& rules);

}  // namespace isoprobe
