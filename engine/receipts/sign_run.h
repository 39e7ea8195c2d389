#pragma once

#include <string>

#include "engine/receipts/pending_run.h"
#include "engine/receipts/test_record.h"

namespace isoprobe {

/// What was known of a run before it began.
struct RunPlan {
    std::string suite_path;  ///< whose ledger it enters; empty for none
    /// Of the suite as its file has it, whatever part of it ran; empty for the run's.
    std::string suite_digest;
    bool all_cases = true;  ///< no flag chose other cases than the file's
    bool capped = false;    ///< a cap may have been meant to end it early
    bool signed_later = false;
    FileStamps model_files;
    bool resumes = false;
};

/// Tells the guard that a run has begun. Nothing if the run enters no ledger, or if that cannot be written
/// and no guard relies on it. If a guard does, that throws InputError.
std::optional<PendingRun> announce_run(const std::string& run_path, const RunPlan& plan, const Suite& suite);

/// Signs the run as it is now. The receipts go into the ledger and the run file; if either refuses them the
/// other still gets them, and then this throws. `pending` is settled once the ledger has them.
void sign_run(const std::string& run_path, const RunPlan& plan, const SigningKey& key,
              std::optional<PendingRun> pending = {});

/// Adds a receipt for the scores and gates that a signed run has now.
void sign_scoring(const std::string& run_path, const SigningKey& key);
/// The same for its audit.
void sign_audit(const std::string& run_path, const SigningKey& key);

}  // namespace isoprobe
