#pragma once

#include <string>

#include "engine/providers/route.h"

namespace isoprobe {

/// A shell command that sends `body` as the route was sent it, with variables in place of its keys. The
/// route may come from anyone's run file: nothing in it can make the shell run anything but curl.
std::string curl_command(const Route& route, const std::string& body);

}  // namespace isoprobe
