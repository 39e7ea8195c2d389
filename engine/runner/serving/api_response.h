#pragma once

#include <cstdint>
#include <string>

#include "engine/base/json_fwd.h"
#include "engine/runner/serving/api_request.h"

namespace isoprobe::runner {

/// Writes one request's output in OpenAI's shapes.
class ApiResponse {
public:
    ApiResponse(ApiRequest request, const LoadedModel& model);

    std::string whole(const Output& output);
    /// The server-sent events for the next piece of a stream, with its ending if it is the last.
    std::string events(const Output& output);
    /// The one entry of `choices`.
    Json choice(const Output& output);

private:
    Json envelope() const;
    Json chat_logprobs(const Output& output) const;
    Json legacy_logprobs(const Output& output);
    Json usage(const Output& output) const;

    ApiRequest request_;
    const LoadedModel& model_;
    std::string id_;
    std::int64_t created_;
    bool role_sent_ = false;
    std::size_t text_offset_ = 0;
};

std::string error_body(int status, const std::string& message, const std::string& parameter = "");
std::string models_body(const LoadedModel& model);
std::string health_body(const LoadedModel& model);

}  // namespace isoprobe::runner
