#pragma once

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// Adds what a diagnosis found to the analysis of the run that it looked into. Evals, routes and cases are
/// matched by name. No rate and no verdict changes.
void add_diagnosis(const Analysis& diagnosis, Analysis& run);

}  // namespace isoprobe
