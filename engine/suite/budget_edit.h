#pragma once

#include <string>
#include <vector>

#include "engine/suite/suite.h"

namespace isoprobe {

struct BudgetEdit {
    std::string eval;
    Gates pass_rates;  ///< other routes keep theirs
    int rollouts = 10;
    /// For an eval with right answers, these are written only at level actions or where it has such a gate.
    Gates agreement;
    std::string baseline;  ///< the text of its baseline file; empty for none

    Gates& gates(RateKind kind) { return kind == RateKind::PassRate ? pass_rates : agreement; }
};

/// The eval of `suite` that a run's eval stands for: that of its name, or the only one if the run is an
/// import. Null if there is none.
const Eval* eval_in(const Suite& suite, const Suite& run, const std::string& name);

/// Sets the gates, `rollouts`, `limit`, `baseline`, `level` and `fields` in a suite file, touches no other
/// byte, and writes the baseline files. The result is read back before it replaces the file. Throws
/// InputError, leaving every file as it was, also if the suite does not ask what `calibrated` did. Returns a
/// sentence for each change.
std::vector<std::string> write_budgets(const std::string& suite_path, const Suite& calibrated,
                                       const std::vector<BudgetEdit>& edits);

}  // namespace isoprobe
