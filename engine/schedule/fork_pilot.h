#pragma once

#include "engine/analysis/analysis.h"
#include "engine/schedule/diagnosis_plan.h"

namespace isoprobe {

/// The pilot run for an app's eval. Each case is the one request at which its episodes forked in `earlier`,
/// so the app itself is not run. It also fits the plan's routes to those requests, and adds a note. Throws
/// InputError if there is no such run.
Eval pilot_at_forks(const Eval& eval, const Run* earlier, const Analysis& analysis,
                    const DiagnosisOptions& options, DiagnosisPlan& plan);

}  // namespace isoprobe
