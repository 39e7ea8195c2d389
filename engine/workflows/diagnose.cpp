#include "engine/workflows/diagnose.h"

#include "engine/probe/local_runner.h"
#include "engine/schedule/experiment_schedule.h"
#include "engine/workflows/signed_probe.h"

namespace isoprobe {

bool diagnose(const DiagnosisPlan& plan, ProbeOptions options, const std::atomic<bool>& cancelled,
              const ProgressReport& report) {
    options.include_fallbacks = true;
    options.seed = plan.seed;
    options.meta[diagnosis_meta_key] = encode_design(plan.design);
    return execute(*experiment_schedule(plan, runner_program(options.runner_program)), plan.suite, options,
                   cancelled, report);
}

bool diagnose_and_sign(const DiagnosisPlan& plan, const ProbeOptions& options,
                       const std::atomic<bool>& cancelled, const ProgressReport& report) {
    return send_and_sign(plan.suite, options, report,
                         [&](const ProbeOptions& signing, const ProgressReport& watched) {
                             return diagnose(plan, signing, cancelled, watched);
                         });
}

}  // namespace isoprobe
