#pragma once

#include <string>
#include <vector>

#include "engine/analysis/analysis.h"
#include "engine/report/document/text_layout.h"
#include "engine/suite/budget_edit.h"

namespace isoprobe {

/// The rollouts' pass rates, and the recommended gate as flags to paste.
std::string variance_report(const Analysis& analysis);
/// The same, with what the gate would miss and falsely flag, and the cases that supply the variance.
std::string calibration_report(const Analysis& analysis);

/// With a header row.
Table error_rates_table(const std::vector<GateErrorRates>& by_rollouts);
/// "4.8 points".
std::string points(double drop);

/// For an eval whose calibration has a gate.
BudgetEdit recommended_budget(const Suite& suite, const EvalResult& result);

}  // namespace isoprobe
