// What a report says of agreement with the usual reply: what changed, by field, by label and by group.
#pragma once

#include "engine/analysis/analysis.h"
#include "engine/report/document/document.h"

namespace isoprobe {

/// "Pass rate" or "Agreement".
std::string rate_title(RateKind kind);

// Each has an empty body where there is nothing to say.

ReportSection changed_answers_section(const Suite& suite, const EvalResult& result);
ReportSection fields_section(const Suite& suite, const EvalResult& result);
ReportSection labels_section(const Suite& suite, const EvalResult& result);
ReportSection groups_section(const Suite& suite, const EvalResult& result);

/// The keys to add to the eval, as YAML on one line each.
std::vector<std::string> proposal_lines(const Proposal& proposal);

}  // namespace isoprobe
