#pragma once

#include "engine/providers/reply.h"
#include "engine/providers/route.h"

namespace isoprobe {

/// What a status other than 200 means, and whether asking again can help.
Failure http_failure(const Route& route, const HttpResponse& response, const Sampling& sent);

/// The same for an error that came, as this JSON, inside a 200. Throttling is marked by a wait.
Failure failure_after_200(const std::string& message, std::string_view error);

/// A filtered prompt, a spent token cap or a tool call that the model got wrong, where a provider sends it as
/// this error. That is what the user would get, not a fault, and asking again would hide it.
std::optional<Reply> outcome_in_error(std::string_view error);

}  // namespace isoprobe
