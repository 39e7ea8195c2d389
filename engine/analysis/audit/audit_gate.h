#pragma once

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// Null unless the route was audited.
const RouteAudit* audit_of(const Suite& suite, const EvalResult& result, int route);
bool differs_in_audit(const Suite& suite, const EvalResult& result, int route);

/// Nothing unless a fault was named.
std::optional<CauseKind> audited_fault(const RouteAudit* audited);
/// The run is of an audit's own questions, so the audit is its gate.
bool is_gated_by_audit(const EvalResult& result);

/// The gate of a run of an audit's own questions: each route but the honest one must match.
void apply_audit_gate(const Suite& suite, EvalResult& result);

}  // namespace isoprobe
