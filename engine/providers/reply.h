// What a provider said, in the terms that every protocol shares.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/http.h"

namespace isoprobe {

struct Candidate {
    std::string token;  ///< its bytes, which may end inside a UTF-8 character
    double logprob = 0;

    bool operator==(const Candidate&) const = default;
};

struct TokenLogprobs {
    Candidate chosen;
    std::vector<Candidate> alternatives;

    bool operator==(const TokenLogprobs&) const = default;
};

/// What the backend said about itself: "model", "fingerprint", "region", "upstream", "service_tier".
using Attributes = std::map<std::string, std::string>;

struct Reply {
    std::string text;
    std::string tool_calls;  ///< names and arguments as JSON, without the ids that change at each call
    std::string reasoning;
    std::vector<TokenLogprobs> logprobs;
    std::string finish_reason;  ///< in OpenAI's word where there is one, or "refusal" or "malformed"
    std::string id;
    Attributes served;
    std::optional<int> prompt_tokens;
    std::optional<int> completion_tokens;
    std::optional<int> cached_tokens;
    std::optional<int> cache_write_tokens;  ///< for the meter; a run file has them only in the reply's bytes
};

/// Whether asking again can help.
enum class Remedy { Retry, GiveUpRequest, GiveUpRoute, RenewKey, ChangeParameters };

struct Failure {
    std::string message;
    Remedy remedy = Remedy::Retry;
    std::optional<double> wait_seconds;  ///< that the server asked for
};

struct HttpRequest {
    std::string url;
    std::vector<std::string> headers;
    std::string body;
};

struct HttpResponse {
    int status = 0;
    Headers headers;
    std::string body;
};

/// What came before such an ending is the provider's fault, not a short answer.
inline bool is_broken_off(std::string_view finish_reason) {
    return finish_reason == "error" || finish_reason == "abort" || finish_reason == "aborted" ||
           finish_reason == "insufficient_system_resource" || finish_reason == "network_error";
}

/// OpenAI's word for a provider's finish reason, or "refusal" or "malformed". An unknown word stays as it is.
std::string common_finish_reason(const std::string& reason);

/// The header by which a gateway says that it replayed a stored answer; empty if there is none.
std::string replay_evidence(const Headers& headers);

/// The run file's form: [[token, logprob, [[token, logprob], ...]], ...]. A token that is not UTF-8 is a
/// list of bytes. Empty for no tokens.
std::string encode_logprobs(const std::vector<TokenLogprobs>& tokens);
std::vector<TokenLogprobs> decode_logprobs(std::string_view encoded);

}  // namespace isoprobe
