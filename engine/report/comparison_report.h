#pragma once

#include <string>

#include "engine/analysis/comparison.h"
#include "engine/base/json_fwd.h"

namespace isoprobe {

/// "Regression", "Inconclusive" or "No regression found".
std::string comparison_title(Verdict verdict);
/// What the tests found on one route, without a full stop.
std::string comparison_sentence(const RouteComparison& route);
/// Without a full stop.
std::string changes_sentence(const std::vector<Change>& changes);
/// An indented line for each.
std::string change_lines(const std::vector<Change>& changes);
OrderedJson changes_json(const std::vector<Change>& changes);
/// The cases that broke, all of them, and then the others that moved.
std::vector<std::string> moved_case_lines(const RouteComparison& route);
/// What was left out of an eval's comparison; empty if nothing was.
std::string coverage_sentence(const EvalComparison& eval);

std::string comparison_text(const Comparison& comparison);
/// One object for each eval, a line each.
std::string comparison_json(const Comparison& comparison);

}  // namespace isoprobe
