#pragma once

#include <string>
#include <vector>

#include "kernels/model/config.h"

namespace isoprobe::side_by_side {

using kernels::Token;

/// What both sides are given. Each of `sequences` has `cached` tokens in its cache, and gains `chunk` more in
/// each of `steps`. Logits are computed for the last token of each chunk, and for no other.
struct Workload {
    int sequences;
    int cached;
    int chunk;
    int steps;

    std::string name() const;
    int length() const { return cached + chunk * steps; }
    int timed_tokens() const { return sequences * chunk * steps; }
    /// `length()` tokens. The cached ones are the same in every sequence, though each has its own copy.
    std::vector<Token> tokens(int sequence, int vocabulary) const;
};

/// The least that any implementation must do for one run of a workload.
struct Cost {
    double gigaflop;
    double gigabytes;  ///< the weights and the cache, read once in each step
};

Cost cost_of(const Workload& workload, const kernels::ModelConfig& shape);

}  // namespace isoprobe::side_by_side
