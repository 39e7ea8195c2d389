// Causes and their evidence as styled text.
#pragma once

#include "engine/report/document/styled_text.h"
#include "engine/workflows/opened_run.h"

namespace isoprobe {

/// What "shown", "associated" or "unexplained" means, as a sentence.
std::string grade_meaning(const Cause& cause);

/// Stopped routes, then the causes, strongest first, then the notes on each route. What concerns `route`
/// comes first. Its links are "cause:INDEX" and "route:INDEX".
StyledText attribution_text(const OpenedRun& run, int eval, std::optional<int> route);

/// A trace speaks of load alone, so it stands only beside that cause, or in the route's own record.
const KernelTrace* trace_for(const EvalResult& result, int route, const Cause* cause);
/// Of one cause, or with none, of all that was found and tried on the route.
StyledText evidence_text(const Suite& suite, const EvalResult& result, int route, const Cause* cause);

}  // namespace isoprobe
