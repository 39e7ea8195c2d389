#pragma once

#include "engine/analysis/analysis.h"
#include "engine/report/document/document.h"

namespace isoprobe {

/// A CI summary leaves out the long tables.
enum class Detail { Summary, Full };

Document run_document(const Analysis& analysis, Detail detail);

}  // namespace isoprobe
