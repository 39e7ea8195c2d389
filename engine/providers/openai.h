// OpenAI's Chat Completions protocol: request to bytes, and bytes to reply.
#pragma once

#include <variant>

#include "engine/providers/reply.h"
#include "engine/suite/suite.h"

namespace isoprobe::openai {

/// `base_url` ends where "/chat/completions" begins.
HttpRequest make_request(const std::string& base_url, const std::string& key, const std::string& model,
                         const std::vector<Message>& messages, const Sampling& sampling);

std::variant<Reply, Failure> parse_response(const HttpResponse& response);

}  // namespace isoprobe::openai
