// How a request that was written elsewhere reaches a route. It goes as it is if the route speaks its
// protocol, and is translated otherwise.
#pragma once

#include "engine/providers/reply.h"
#include "engine/providers/route.h"

namespace isoprobe {

/// The route as this request meets it: streamed if the request says so, and at the other of OpenAI's two
/// endpoints if the request is for that.
Route route_for(Route route, const RawRequest& request);

// These take the route that `route_for` gave.

bool needs_translation(const Route& route, const RawRequest& request);
/// Empty unless sending it would ask another question.
std::string why_unforwardable(const Route& route, const RawRequest& request);
/// With the route's model. `sampling` replaces the request's own, so it must hold what is to stay of that.
HttpRequest forward_request(const Route& route, const RawRequest& request, const Sampling& sampling);

/// The request's own sampling, under the eval's and then the route's.
Sampling forwarded_sampling(const RawRequest& request, const Sampling& of_eval, const Route& route);

}  // namespace isoprobe
