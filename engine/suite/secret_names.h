// Secrets that someone wrote into a suite itself, which are known by the names that they stand under.
#pragma once

#include "engine/suite/suite.h"

namespace isoprobe {

/// What a secret becomes wherever it would be written.
inline constexpr std::string_view hidden_secret = "[key]";

/// Such as "api-key", "Authorization" or "HF_TOKEN"; not "max_tokens".
bool names_a_secret(std::string_view name);
bool is_variable_name(std::string_view name);

/// Those in its url's query, its headers, and its launch's flags and variables.
std::vector<std::string> written_secrets(const Route& route);
Route without_secrets(Route route);

}  // namespace isoprobe
