#pragma once

#include "engine/providers/raw_request.h"
#include "engine/suite/setting.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// Reads the eval's `app`, if it has one.
void read_app(const Setting& setting, const Suite& suite, Eval& eval);

/// The parameters that the suite sets in place of the app's own, on any route.
ParameterNames overridden_parameters(const Suite& suite, const Eval& eval);

}  // namespace isoprobe
