// The fields of the three receipts that accompany a test, each as a JSON object.
#pragma once

#include "engine/receipts/run_evidence.h"

namespace isoprobe {

/// `sent` is whether the signature went to the routes.
std::string sampling_fields(const Suite& suite, bool sent);
std::string fingerprint_fields(const TestRecord& record, const RunEvidence& evidence);
std::string attribution_fields(const TestRecord& record, const Analysis& analysis);

/// What a receipt of any kind says, in a sentence or two. It says nothing of the signature.
std::string receipt_summary(const Receipt& receipt);

}  // namespace isoprobe
