// What a report says of the episodes of an app.
#pragma once

#include "engine/analysis/analysis.h"
#include "engine/report/document/document.h"

namespace isoprobe {

/// Its body is empty unless the eval has episodes.
ReportSection episodes_section(const Suite& suite, const EvalResult& result);
/// Where they fork, in a sentence; empty if they do not.
std::string forks_sentence(const EvalResult& result);
/// Each continues the route's name.
std::vector<std::string> episode_notes(const RouteResult& route);

}  // namespace isoprobe
