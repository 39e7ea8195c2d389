#pragma once

#include "engine/suite/suite.h"

namespace isoprobe {

/// The suite of a redacted copy, without its cases. It is built up from what may stay: names, addresses,
/// numbers and switches. A text whose change a comparison must see becomes a placeholder, and the rest goes.
Suite redacted_suite(const Suite& suite);

/// Whether a route is sent text beside its prompt, such as a tool's description or a stop sequence.
bool has_text_parameters(const Suite& suite);

}  // namespace isoprobe
