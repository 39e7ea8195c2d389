#pragma once

#include "engine/receipts/ledger.h"

namespace isoprobe {

/// How each route of `record` has changed since its last complete test in the ledger. Routes that all move
/// together still agree with each other, so only their own past can show it.
std::vector<Drift> find_drift(const Run& run, const TestRecord& record, const Ledger& ledger,
                              const std::string& suite_digest);

}  // namespace isoprobe
