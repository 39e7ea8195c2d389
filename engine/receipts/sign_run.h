#pragma once

#include <string>

#include "engine/receipts/keys.h"

namespace isoprobe {

/// What was known of a run before it began.
struct RunPlan {
    std::string suite_path;  ///< whose ledger it enters; empty for none
    std::string
        suite_digest;       ///< of the suite as its file has it, whatever part of it ran; empty for the run's
    bool all_cases = true;  ///< no flag chose other cases than the file's
    bool capped = false;    ///< a cap may have been meant to end it early
    bool signed_later = false;
};

/// Signs the run as it is now. The receipts go into the ledger and the run file; if either refuses them the
/// other still gets them, and then this throws.
void sign_run(const std::string& run_path, const RunPlan& plan, const SigningKey& key);

}  // namespace isoprobe
