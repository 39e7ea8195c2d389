// Checks receipts offline. "Intact" and "signed by a key you trust" are two findings, and stay apart.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/receipts/key_store.h"
#include "engine/receipts/test_record.h"

namespace isoprobe {

struct CheckedReceipt {
    std::string place;
    std::optional<Receipt> receipt;  ///< empty if it cannot be read
    std::optional<TestRecord> test;
    std::optional<GateRecord> scoring;  ///< of a run that was scored again
    std::string summary;
    bool intact = false;
    bool trusted = false;
    bool stands_alone = false;
};

struct Problem {
    /// "receipt", "signature", "signer", "missing", "chain", "observations", "scores", "audit" or "unsigned".
    std::string kind;
    std::string place, text;
};

struct Verification {
    std::vector<CheckedReceipt> receipts;
    std::vector<Problem> problems;
    Names notes;  ///< what was checked, and what could not be
    Names trusted_signers, other_signers;

    bool intact() const { return problems.empty(); }
    bool trusted() const { return intact() && other_signers.empty() && !trusted_signers.empty(); }
};

enum class Unsigned { Fails, Passes };

/// Checks all that `find_receipts` finds as one set. Throws InputError for a path that it cannot use.
Verification verify(const std::vector<std::string>& paths, const Trust& trust,
                    Unsigned run = Unsigned::Fails);

}  // namespace isoprobe
