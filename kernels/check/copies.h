#pragma once

#include "kernels/check/workload.h"

namespace isoprobe::kernels {

struct CopiesPlan {
    ModelConfig shape = smollm2_shape;
    int copies = 1000;
    int prompt_tokens = 270;
    int reply_tokens = 24;
    int most_together = 96;  ///< about half of them are other prompts
};

/// How many distinct greedy replies, with their logprobs, the copies of one prompt get. The load, the order
/// within a batch and the chunks all change by chance.
int count_distinct_replies(const CopiesPlan& plan, std::unique_ptr<Backend> backend);

}  // namespace isoprobe::kernels
