#pragma once

#include "engine/base/json_fwd.h"

namespace isoprobe {

/// Throws std::invalid_argument if a `$ref` leads back to itself without moving into a part of the value. The
/// validator would follow it until the stack overflows.
void require_finite_references(const Json& schema);

}  // namespace isoprobe
