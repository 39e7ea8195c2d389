// A comparison in words. A run stores these with its baseline's findings.
#pragma once

#include "engine/analysis/changes/comparison.h"

namespace isoprobe {

/// What the tests found on one route, without a full stop.
std::string comparison_sentence(const RouteComparison& route);
/// Without a full stop.
std::string changes_sentence(const std::vector<Change>& changes);
/// What was left out of an eval's comparison; empty if nothing was.
std::string coverage_sentence(const EvalComparison& eval);
inline constexpr std::size_t most_changed_cases_listed = 10;
/// With the old and the new reply.
std::string changed_case_line(const std::string& name, const ChangedCase& changed);
/// The cases that broke, all of them, and then the others that moved.
std::vector<std::string> moved_case_lines(const RouteComparison& route);

}  // namespace isoprobe
