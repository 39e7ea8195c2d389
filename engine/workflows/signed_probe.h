#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/receipts/keys.h"
#include "engine/store/audit_record.h"
#include "engine/workflows/evaluate.h"

namespace isoprobe {

/// Fingerprints are for comparing: a lone route that need not be deterministic is spared the canaries.
bool sends_canaries(const Suite& suite);
/// The fewest requests that a run with every route takes.
std::int64_t complete_test_requests(const Suite& suite);

/// Told why a run's receipts are missing or worth less. The run itself is never lost for that.
using SigningFault = std::function<void(const std::string&)>;
void warn_on_stderr(const std::string& fault);
/// The named key, or else the user's own, or else a throwaway one. With that the receipts are still intact,
/// and a divergence still reaches the guard.
SigningKey key_to_sign_with(const std::optional<SigningKey>& named, const SigningFault& complain);

/// `probe`, as the programs run it for a user's suite: whatever came is compared with the run's baseline, is
/// signed, and enters the ledger beside `options.suite_path`. Throws InputError before anything is sent if a
/// key or a baseline was named and cannot be used.
bool probe_and_sign(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                    const ProgressReport& report, const SigningFault& complain = warn_on_stderr);

/// `score_again`, with a receipt for the new scores and gates if the run is signed and intact.
void score_and_sign(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                    const ProgressReport& report);

/// Audits a stored run and keeps the result in it, with a receipt if it is signed and intact. Throws
/// InputError first if a named key cannot be used. A later fault is only a warning, since the audit stands
/// without its record.
Audit audit_and_sign(const std::string& run_path, const std::string& key_path,
                     const std::function<Audit()>& make_audit);

/// Writes a run file as `probe` does. False if it was cancelled before there was one.
using SendRequests = std::function<bool(const ProbeOptions&, const ProgressReport&)>;
/// The same for a run that is no test, such as a diagnosis: to the guard it can only add a divergence.
bool send_and_sign(const Suite& suite, const ProbeOptions& options, const ProgressReport& report,
                   const SendRequests& send);

}  // namespace isoprobe
