#pragma once

#include "engine/report/document/document.h"
#include "engine/store/audit_record.h"

namespace isoprobe {

/// How a reply shows the tokens that the reference would not have chosen.
enum class ForkMarks { Brackets, Colours };

/// Empty without an audit.
ReportSection audit_section(const Audit* audit, ForkMarks marks);
/// "In an audit against ref, cheap differs (precision)."
std::string audit_summary(const Audit& audit);

/// Of a run of the audit's own questions: the finding on the worst route.
std::string audit_finding(const Audit& audit);
ReportSection audit_slide(const Audit& audit);

std::string audit_text(const Audit& audit);
OrderedJson audit_json(const Audit& audit);

}  // namespace isoprobe
