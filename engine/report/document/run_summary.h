// What a short report shows under its headline.
#pragma once

#include "engine/analysis/analysis.h"
#include "engine/report/document/styled_text.h"

namespace isoprobe {

/// A row for each route, the worst first, and under the worst one a row for each of its backends.
TableBlock route_summary(const Suite& suite, const EvalResult& result);
/// A sentence each for the causes, the notes on each route, and a few changed cases.
std::vector<std::string> summary_details(const Suite& suite, const EvalResult& result);

}  // namespace isoprobe
