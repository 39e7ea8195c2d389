#pragma once

#include <string>
#include <vector>

#include "engine/store/merge_plan.h"
#include "engine/workflows/signed_probe.h"

namespace isoprobe {

struct MergeSigning {
    std::string suite_path;  ///< whose ledger merged shards enter; empty looks here and beside them
    std::string signing_key;
    std::vector<std::string> trust_files;
};

/// Writes the merged run, compares it with the named baseline or else with the last that a part has, and
/// signs it. Shards that trusted keys signed are one test to the guard; sessions are not, since each was a
/// test of its own. Throws InputError before anything is written if a part does not match its receipts, or is
/// signed by none of `trust_files`.
void merge_and_sign(MergePlan plan, const std::string& path, const std::string& baseline_path,
                    const MergeSigning& signing, const SigningFault& complain = warn_on_stderr);

}  // namespace isoprobe
