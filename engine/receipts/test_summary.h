#pragma once

#include "engine/receipts/run_evidence.h"

namespace isoprobe {

/// What the run shows of each route and each pair. The caller adds its plan, its drift and its link.
TestRecord summarise_test(const Run& run, const Analysis& analysis, const RunEvidence& evidence);

/// Fills in the groups and the result, from the rest.
void conclude_test(TestRecord& record, const Determinism& rules);

}  // namespace isoprobe
