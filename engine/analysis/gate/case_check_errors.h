#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// The chance that the eval's `case_floor` or `pass_hat` fails a run like this one, summed over its routes.
double false_alarm_of_case_checks(const Replies& replies);

}  // namespace isoprobe
