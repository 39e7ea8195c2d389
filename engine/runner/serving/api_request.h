#pragma once

#include <climits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "engine/runner/models/loaded_model.h"
#include "engine/runner/serving/completion.h"

namespace isoprobe::runner {

enum class Endpoint { Chat, Completions };

/// Answered with status 400.
struct BadRequest : std::runtime_error {
    BadRequest(std::string field, const std::string& message)
        : std::runtime_error(message), parameter(std::move(field)) {}
    std::string parameter;
};

struct ApiRequest {
    Endpoint endpoint = Endpoint::Chat;
    std::vector<Token> prompt;
    kernels::SamplingRule rule;
    StopRule stop;
    bool stream = false;
    bool stream_usage = false;
    bool echo = false;
    int scored_from = INT_MAX;  ///< the first token of the prompt whose logprobs are wanted
};

bool is_token_list(const Json& ids, const LoadedModel& model);

/// Reads an OpenAI request, less the `dropped` fields. One that asks for something that the runner does
/// not do is refused, never served without it.
ApiRequest parse_api_request(Endpoint endpoint, std::string_view body, const LoadedModel& model,
                             const std::vector<std::string>& dropped);

/// For vLLM's /tokenize.
std::vector<Token> tokenize_request(std::string_view body, const LoadedModel& model);

}  // namespace isoprobe::runner
