#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/json_fwd.h"
#include "engine/runner/serving/api_request.h"

namespace isoprobe::runner {

struct Difference {
    int index;         ///< of the token in the reply, from 0
    std::string what;  ///< "token" or "logprob"
    double recorded;
    double computed;
};

struct ReplayVerdict {
    enum Result { Equal, Differs, Unverifiable };
    Result result;
    std::string reason;
    int tokens = 0;  ///< of the reply that were recomputed
    std::optional<Difference> first_difference;
};

/// Recomputes a runner's replies. The recorded tokens are fed as a prefill, which under invariant kernels
/// gives the logits that decoding did.
class Replayer {
public:
    explicit Replayer(LoadedModel& loaded) : loaded_(loaded) {}

    /// Each body is a JSON value or its text, and the response may be the text of a stream.
    ReplayVerdict replay(const Json& request_body, const Json& response_body);

private:
    ReplayVerdict recompute(const ApiRequest& request, const Json& choice);
    std::vector<kernels::Choice> choices_along(const ApiRequest& request, const std::vector<Token>& reply);

    LoadedModel& loaded_;
    std::vector<Token> cached_;  // the sequence whose keys and values the model holds
};

}  // namespace isoprobe::runner
