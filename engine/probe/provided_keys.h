#pragma once

#include <string>

namespace isoprobe {

/// Stands in for an environment variable that is not set, in this process alone: no child inherits it.
/// An empty key takes it back.
void provide_key(const std::string& variable, const std::string& key);
/// The variable's value, or else what was provided for it.
std::string provided_key(const std::string& variable);

}  // namespace isoprobe
