// The fields of the receipts that accompany a test or an audit, each as a JSON object.
#pragma once

#include "engine/receipts/run_evidence.h"

namespace isoprobe {

/// `sent` is whether the signature went to the routes.
std::string sampling_fields(const Suite& suite, bool sent);
std::string fingerprint_fields(const TestRecord& record, const RunEvidence& evidence);
std::string attribution_fields(const TestRecord& record, const Analysis& analysis);

/// It quotes no prompt and no reply, and covers those by the digest of the stored audit.
std::string audit_fields(const std::string& stored_audit);

/// What a receipt of any kind says, in a sentence or two. It says nothing of the signature.
std::string receipt_summary(const Receipt& receipt);

}  // namespace isoprobe
