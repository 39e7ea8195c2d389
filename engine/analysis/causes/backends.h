// A route's replies, divided by what the provider said had served them.
#pragma once

#include "engine/analysis/variance/usual_replies.h"

namespace isoprobe {

std::vector<BackendResult> measure_backends(const UsualReplies& usual, const RouteResult& route);

/// The value of this attribute that does worst. Null if it had only one.
const BackendResult* worst_backend(const RouteResult& route, const std::string& attribute);
/// That backend, and the others of its attribute that are clearly nearer to it than to the best.
std::vector<const BackendResult*> backends_as_bad_as(const RouteResult& route, const BackendResult& worst);
/// The worst for the attribute by which this cause splits the route. Null for other causes.
const BackendResult* blamed_backend(const RouteResult& route, const Cause& cause);

}  // namespace isoprobe
