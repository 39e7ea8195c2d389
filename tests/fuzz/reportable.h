#pragma once

#include "engine/store/run.h"

namespace isoprobe::fuzz {

/// Every report of the run can be made, and is safe to print.
void require_reportable(const Run& run, std::string_view input);

}  // namespace isoprobe::fuzz
