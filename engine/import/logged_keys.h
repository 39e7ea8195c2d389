// A gateway's log may hold each request's key, which a run file must not.
#pragma once

#include <string>

namespace isoprobe {

/// Such as "api_key" or "Authorization". In a log, a bare "key" or "token" is more often data.
bool names_a_logged_key(std::string_view name);
/// The text, and if it is JSON, with the values under such names hidden at any depth.
std::string without_logged_keys(std::string text);

}  // namespace isoprobe
