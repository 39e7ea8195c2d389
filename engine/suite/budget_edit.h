#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/suite/suite.h"

namespace isoprobe {

struct BudgetEdit {
    std::string eval;
    std::map<std::string, double> pass_rates;  ///< by route name, or "default"; other routes keep theirs
    int rollouts = 10;
};

/// Sets `pass_rate` and `rollouts` in a suite file, and touches no other byte. The result is read back
/// before it replaces the file. Throws InputError, leaving the file as it was, also if the suite
/// does not measure what `calibrated` did. Returns a sentence for each gate, with its old and new value.
std::vector<std::string> write_budgets(const std::string& suite_path, const Suite& calibrated,
                                       const std::vector<BudgetEdit>& edits);

}  // namespace isoprobe
