// From a run to the budget in its suite.
#pragma once

#include "engine/analysis/analysis.h"
#include "engine/suite/budget_edit.h"
#include "engine/workflows/evaluate.h"

namespace isoprobe {

/// One run, or several of one suite as if they were one. Throws InputError.
Run read_calibration(const std::vector<std::string>& paths, const std::atomic<bool>& cancelled,
                     const ProgressReport& report);

/// The run, with its replies compared as the suite now says, so that a proposed rule needs no new requests.
Run compared_as_in(const std::string& suite_path, Run run, const std::atomic<bool>& cancelled,
                   const ProgressReport& report);

/// The recommended gates, for an eval whose calibration has a budget.
BudgetEdit recommended_budget(const Suite& suite, const EvalResult& result);

/// `write_budgets`, with a baseline file for each.
std::vector<std::string> write_contract(const std::string& suite_path, const Run& run,
                                        std::vector<BudgetEdit> budgets);

}  // namespace isoprobe
