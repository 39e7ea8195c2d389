#pragma once

#include "engine/schedule/diagnosis_plan.h"

namespace isoprobe {

/// The budget, in sentences and a table.
std::string describe_plan(const DiagnosisPlan& plan);
std::string plan_json(const DiagnosisPlan& plan);

}  // namespace isoprobe
