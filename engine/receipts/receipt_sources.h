// Finding receipts, and writing them out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/receipts/ledger.h"

namespace isoprobe {

struct FoundReceipt {
    std::string place;  ///< its file, and where in it
    std::string envelope;
    std::optional<LedgerRow> row;  ///< without its envelope
    /// Its file was named, or is a redacted copy, so the rest of its run's receipts need not be there.
    bool stands_alone = false;
};

struct ReceiptSources {
    std::vector<FoundReceipt> receipts;
    std::vector<std::string> runs, ledgers;
    std::vector<std::string> key_files;  ///< each export's signer.pem
};

/// Each path is a run file, an envelope, a folder of envelopes, a ledger, or the suite or folder that has
/// one. Throws InputError.
ReceiptSources find_receipts(const std::vector<std::string>& paths);

/// Writes KIND-TIME-DIGEST.dsse.json for each receipt at `path`, and signer.pem, and returns the files'
/// paths. Throws InputError.
std::vector<std::string> export_receipts(const std::string& path, const std::string& folder);

}  // namespace isoprobe
