// Does a run file still hold what its receipts say?
#pragma once

#include "engine/receipts/run_evidence.h"
#include "engine/receipts/verify.h"

namespace isoprobe {

/// The last word of a run's intact receipts. Resuming and scoring again each add to them.
struct SignedRun {
    const TestRecord* test = nullptr;
    const GateRecord* gate = nullptr;  ///< null if no receipt covers the scores and gates

    const Receipt* audit = nullptr;

    void add(const CheckedReceipt& receipt);
};

/// Adds its problems and notes to `result`. `claims` has a test.
void check_run_file(const std::string& path, const RunEvidence& run, const SignedRun& claims, Unsigned later,
                    Verification& result);

}  // namespace isoprobe
