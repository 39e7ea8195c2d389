#pragma once

#include "engine/providers/reply.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// What a status other than 200 means, and whether asking again can help.
Failure http_failure(const Route& route, const HttpResponse& response);

/// The same for an error that came, as this JSON, inside a 200. Throttling is marked by a wait.
Failure failure_after_200(const std::string& message, std::string_view error);

/// Azure refuses a prompt that its filter blocks with a 400. That is what the user would get, not a fault.
bool is_filtered_prompt(const HttpResponse& response);

}  // namespace isoprobe
