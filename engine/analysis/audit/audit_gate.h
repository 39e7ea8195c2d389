#pragma once

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// The gate of a run of an audit's own questions: each route but the honest one must match.
void apply_audit_gate(const Suite& suite, EvalResult& result);

}  // namespace isoprobe
