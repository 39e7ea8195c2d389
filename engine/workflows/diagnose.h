#pragma once

#include <atomic>

#include "engine/probe/probe_options.h"
#include "engine/probe/progress.h"
#include "engine/schedule/diagnosis_plan.h"

namespace isoprobe {

/// Makes a pilot run of the plan's cases, runs its experiments on the fragile ones, and writes the run file,
/// from which `analyse` draws the findings. Throws InputError, before anything is sent or written, for what
/// the user can fix. False if it was cancelled before there was a run file.
bool diagnose(const DiagnosisPlan& plan, ProbeOptions options, const std::atomic<bool>& cancelled,
              const ProgressReport& report);

/// The same with receipts, as the programs run it. To the guard it can only add a divergence.
bool diagnose_and_sign(const DiagnosisPlan& plan, const ProbeOptions& options,
                       const std::atomic<bool>& cancelled, const ProgressReport& report);

}  // namespace isoprobe
