#pragma once

#include <memory>
#include <optional>

#include "engine/schedule/diagnosis_plan.h"

namespace isoprobe {

class ChildProcess;

/// `isoprobe-serve trace` on one case, with a local route's own model and flags.
class TraceJob {
public:
    TraceJob(const std::string& program, const DiagnosisPlan& plan, int eval, int route, int case_index);
    ~TraceJob();

    /// Its report or its failure, for the run file, once it has ended. Never waits.
    std::optional<Observation> poll();

private:
    Observation seen_;
    std::unique_ptr<ChildProcess> process_;
};

}  // namespace isoprobe
