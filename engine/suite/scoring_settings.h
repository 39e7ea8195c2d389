#pragma once

#include "engine/suite/cases.h"
#include "engine/suite/setting.h"

namespace isoprobe {

/// Reads an eval's `expected`, `extract`, `extract_expected` and `scorer`.
void read_scoring(const Setting& setting, Eval& eval, EvalSource& source);

}  // namespace isoprobe
