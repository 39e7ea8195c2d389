// What is said of a sequential run. It has no rates, so it shares no section with the report of a fixed one.
#pragma once

#include "engine/analysis/analysis.h"
#include "engine/report/document/document.h"

namespace isoprobe {

// All need `result.sequential`.

Headline sequential_headline(const Suite& suite, const EvalResult& result);
/// All but its name, verdict and reasons.
Chapter sequential_chapter(const Suite& suite, const EvalResult& result);
/// Such as "174 requests, where the fixed gate sends 1000".
std::string sequential_size(const SequentialResult& sequential);
/// What a pass does and does not rule out, on every route. Empty if the gate could run on none.
std::vector<std::string> rules_out_sentences(const Suite& suite, const EvalResult& result);
/// The names of the cases that broke on any route.
std::vector<std::string> broken_case_names(const Suite& suite, const EvalResult& result);

}  // namespace isoprobe
