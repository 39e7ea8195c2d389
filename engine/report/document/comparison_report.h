#pragma once

#include <string>

#include "engine/analysis/changes/comparison_sentences.h"
#include "engine/base/json_fwd.h"

namespace isoprobe {

/// "Regression", "Inconclusive" or "No regression found".
std::string comparison_title(Verdict verdict);
/// An indented line for each.
std::string change_lines(const std::vector<Change>& changes);
OrderedJson changes_json(const std::vector<Change>& changes);

/// `names` are those of its cases.
OrderedJson baseline_result_json(const BaselineResult& result, const std::vector<std::string>& names);

std::string comparison_text(const Comparison& comparison);
/// One object for each eval, a line each.
std::string comparison_json(const Comparison& comparison);

}  // namespace isoprobe
