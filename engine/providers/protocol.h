// From a request to bytes, and from bytes to a reply, in whichever protocol a route speaks. No I/O.
#pragma once

#include <variant>

#include "engine/providers/reply.h"
#include "engine/providers/route.h"

namespace isoprobe {

/// A reply with more JSON values is an error: parsed, each takes many times its bytes.
inline constexpr std::size_t most_reply_values = 2'000'000;

/// Anthropic requires a cap on the reply.
inline constexpr int usual_anthropic_cap = 1024;

/// The address and the headers that hold no secret, with no body.
HttpRequest address_request(const Route& route);
HttpRequest make_request(const Route& route, const std::vector<Message>& messages, const Sampling& sampling);

/// The parameters that the route's protocol has no field for, and that `make_request` leaves out.
std::vector<std::string> unsendable_parameters(const Route& route, const Sampling& sampling);
/// What a reader should know of how these parameters reach the route; each continues "The route ...".
/// Throws InputError where leaving one out would ask another question: tools, or a response format.
std::vector<std::string> sending_notes(const Route& route, const Sampling& sampling);

/// `sent` is only for the advice in a failure.
std::variant<Reply, Failure> parse_response(const Route& route, const HttpResponse& response,
                                            const Sampling& sent = {});

}  // namespace isoprobe
