#pragma once

#include "engine/analysis/analysis.h"
#include "engine/report/document/document.h"

namespace isoprobe {

/// A run's report, from which the text and Markdown formats are written.
Document run_document(const Analysis& analysis);

}  // namespace isoprobe
