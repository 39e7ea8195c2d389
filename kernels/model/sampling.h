// Choosing a token. Probabilities are summed as integers, so no order of summation can change a draw.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/model/config.h"

namespace isoprobe::kernels {

struct SamplingRule {
    float temperature = 0;  ///< 0 is greedy, and a tie goes to the lowest token id
    float top_p = 1;
    int top_k = 0;  ///< 0 keeps every token
    std::uint64_t seed = 0;
    bool logprobs = false;
    int alternatives = 0;
};

struct Draw {
    SamplingRule rule;
    int position = 0;  ///< of the token being drawn; with the seed it fixes the random number
};

struct ScoredToken {
    Token token = 0;
    float logprob = 0;  ///< of the model's own distribution, before temperature, top-k and top-p

    bool operator==(const ScoredToken&) const = default;
};

struct Choice {
    ScoredToken chosen;
    std::vector<ScoredToken> alternatives;  ///< likeliest first

    bool operator==(const Choice&) const = default;
};

/// Philox4x32-10 (Salmon et al., 2011).
std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter, std::uint64_t key);

/// Writes exponential((logit - peak) / temperature) for each logit.
using RelativeOdds = void (*)(const float* logits, int count, float peak, float temperature, float* odds);
void scalar_relative_odds(const float* logits, int count, float peak, float temperature, float* odds);

/// Throws std::runtime_error if a logit is not finite.
Choice choose_token(std::span<const float> logits, const Draw& draw,
                    RelativeOdds relative_odds = scalar_relative_odds);

}  // namespace isoprobe::kernels
