#pragma once

#include "engine/suite/setting.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// Reads an eval's `level`, `fields`, `meaning` and `baseline`. `suite` has its routes and its determinism.
void read_agreement(const Setting& setting, const Suite& suite, Eval& eval);

}  // namespace isoprobe
