#pragma once

#include "engine/base/json_fwd.h"
#include "engine/probe/prober.h"

namespace isoprobe {

struct ReplyToRead {
    std::vector<Message> messages;
    std::string text;
};

struct ReadReply {
    int prompt_tokens = 0;
    std::vector<TokenLogprobs> tokens;  ///< each has at least one alternative
};

/// A route that scores a given reply in one pass: isoprobe-serve, or any server with vLLM's /tokenize and
/// with `echo` in /v1/completions. It is started if it is local or launched.
class ReferenceServer {
public:
    ReferenceServer(Route route, ProbeOptions options, const std::atomic<bool>& cancelled,
                    const ProgressReport& report);

    /// Throws InputError if the server cannot do that, and std::runtime_error if it fails.
    std::vector<ReadReply> read(const std::vector<ReplyToRead>& replies);

private:
    std::vector<Json> post_all(const std::string& path, const std::vector<std::string>& bodies,
                               bool shows_progress);
    [[noreturn]] void fail(const std::string& path, const Exchange& exchange) const;

    Suite suite_;
    const std::atomic<bool>& cancelled_;
    const ProgressReport& report_;
    Prober prober_;
    Transport transport_;
};

}  // namespace isoprobe
