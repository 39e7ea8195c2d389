// Where a request's bits first change when it shares its passes with others.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/model/model.h"

namespace isoprobe::kernels {

/// One operation's results for the request's rows, alone against in a batch.
struct OperationGap {
    int layer = 0;  ///< as in TracePoint
    std::string operation;
    std::int64_t values = 0;
    std::int64_t differing = 0;
    std::int64_t most_ulps = 0;  ///< of the result's own type: fp32 for any logits, else bf16
    double largest = 0;
    double relative = 0;  ///< the norm of the difference over that of the values
};

struct PassGaps {
    int position = 0;  ///< of the pass's last token
    std::vector<OperationGap> operations;
};

struct TokenGap {
    Token alone = 0;
    Token batched = 0;
    OperationGap logits;
    double margin = 0;  ///< between the two highest logits, alone
};

struct BatchTrace {
    /// The first pass in which a layer differs, else the first in which the logits do. The logits come
    /// second because a difference in them alone is not carried forward.
    std::optional<PassGaps> first;
    /// The first pass from that one on that reaches the logits.
    std::optional<PassGaps> growth;
    std::vector<TokenGap> tokens;
    std::int64_t operations_compared = 0;
};

struct TraceOptions {
    int tokens = 8;
    int neighbours = 7;
    std::vector<Token> stop_tokens;
};

/// Decodes greedily alone, and feeds the same tokens in the same chunks beside decoding neighbours, so that
/// only the batch changes. Throws std::invalid_argument if the model has no room for that.
BatchTrace trace_batching(Model& model, std::vector<Token> prompt, const TraceOptions& options);

/// How many values of the type lie between two, counting one of them.
std::int64_t ulps_between(float a, float b, Precision precision);

}  // namespace isoprobe::kernels
