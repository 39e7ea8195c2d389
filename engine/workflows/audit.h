// Whether routes serve the model of a trusted reference, judged from the text of their replies.
#pragma once

#include <atomic>

#include "engine/analysis/audit/audit_verdict.h"

#include "engine/probe/probe_options.h"
#include "engine/probe/progress.h"
#include "engine/store/run.h"

namespace isoprobe {

struct AuditOptions {
    std::string reference;
    std::string honest;               ///< a route of the run; empty takes the reference's standard kernels
    std::vector<std::string> rivals;  ///< routes of the suite, or else models for the local runner
    int tokens = 3000;                ///< about so many are read of each route
};

/// Throws InputError unless the suite has the reference, and the honest noise can be measured.
void require_auditable(const Suite& suite, const Suite& asked, const AuditOptions& options);

/// Only the suite says where requests go, since a run file may come from anyone.
Audit audit_run(const Suite& suite, const Run& run, const AuditOptions& options, const ProbeOptions& probing,
                const std::atomic<bool>& cancelled, const ProgressReport& report);

}  // namespace isoprobe
