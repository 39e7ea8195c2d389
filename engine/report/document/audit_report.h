#pragma once

#include "engine/workflows/audit.h"

namespace isoprobe {

std::string audit_text(const Audit& audit);
std::string audit_json(const Audit& audit);

}  // namespace isoprobe
