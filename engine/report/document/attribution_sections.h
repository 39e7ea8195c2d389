// How much each cause accounts for, and how each backend does.
#pragma once

#include "engine/analysis/analysis.h"
#include "engine/report/document/document.h"

namespace isoprobe {

/// "It accounts for 19.0% of the replies of eu, and is new since the baseline." Empty if its share is 0.
std::string share_sentence(const Suite& suite, const Cause& cause);

/// The baseline had about as much of it.
bool is_old_noise(const Cause& cause);
/// The values of the attribute that splits the route's outputs most, the worst first. Else those of any
/// attribute that has only a few.
std::vector<const BackendResult*> telling_backends(const RouteResult& route, std::size_t most);

/// Two routes that differ share the disagreement, so a part of one may be the other's doing. This then gives
/// " on another route", to follow the cause's name, and else nothing.
std::string where_cause_lies(const EvalResult& result, int route, CauseKind kind);

ReportSection shares_section(const Suite& suite, const EvalResult& result);
/// Only the attributes that split a route's outputs.
ReportSection backends_section(const Suite& suite, const EvalResult& result);

}  // namespace isoprobe
