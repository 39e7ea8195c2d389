#pragma once

#include "engine/analysis/analysis.h"
#include "engine/report/document/document.h"

namespace isoprobe {

/// A short report has no sections, and a CI summary leaves out the long tables.
enum class Detail { Short, Summary, Full };

Document run_document(const Analysis& analysis, Detail detail);

}  // namespace isoprobe
