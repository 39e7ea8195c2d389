#pragma once

#include "engine/schedule/diagnosis_plan.h"
#include "engine/schedule/schedule.h"

namespace isoprobe {

/// A pilot run of the plan's cases, then the experiments on those that were fragile in it, and then a trace
/// of each local route by `runner_program`. The plan must outlive it.
std::unique_ptr<Schedule> experiment_schedule(const DiagnosisPlan& plan, std::string runner_program);

}  // namespace isoprobe
