#pragma once

#include <string>

namespace isoprobe {

/// Measures a YAML text as it would be with its aliases written out, and builds nothing. Throws InputError if
/// it is too large or endless, and YAML::Exception if it is invalid.
void require_bounded_yaml(const std::string& text, const std::string& path);

}  // namespace isoprobe
