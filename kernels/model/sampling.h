// Choosing a token. Probabilities are summed as integers, so no order of summation can change a draw.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "kernels/model/config.h"
#include "kernels/model/scalar.h"

namespace isoprobe::kernels {

struct SamplingRule {
    float temperature = 0;  ///< 0 is greedy, and a tie goes to the lowest token id
    float top_p = 1;
    int top_k = 0;  ///< 0 keeps every token
    std::uint64_t seed = 0;
    bool logprobs = false;
    int alternatives = 0;
};

inline constexpr Token not_forced = -1;

struct Draw {
    SamplingRule rule;
    int position = 0;           ///< of the token being drawn; with the seed it fixes the random number
    Token forced = not_forced;  ///< it is scored in place of a token that is drawn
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

struct LogitNotFinite : std::runtime_error {
    LogitNotFinite() : std::runtime_error("the model gave a logit that is not finite; check its weights") {}
};

/// The likeliest token's mass. 2^22 tokens of this mass still fit a signed 64-bit sum.
inline constexpr float full_mass = 0x1p40F;

ISOPROBE_INLINE std::int64_t mass_of(float odds) {
    return static_cast<std::int64_t>(odds * full_mass);
}

/// How much of the total top-p keeps.
ISOPROBE_INLINE std::int64_t nucleus_mass(std::int64_t total, float top_p) {
    const auto wanted = static_cast<std::int64_t>(static_cast<double>(total) * top_p);
    return wanted < total ? wanted : total;
}

class LogSoftmax {
public:
    /// `total` is the mass of all tokens at a temperature of 1.
    LogSoftmax(float peak, std::int64_t total);
    float operator()(float logit) const { return static_cast<float>(double{logit} - peak_ - log_total_); }

private:
    float peak_;
    double log_total_;
};

/// The random number of a draw, as a fraction of 2^64.
std::uint64_t uniform_of(const Draw& draw);

/// Philox4x32-10 (Salmon et al., 2011).
std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter, std::uint64_t key);

/// Writes exponential((logit - peak) / temperature) for each logit.
using RelativeOdds = void (*)(const float* logits, int count, float peak, float temperature, float* odds);
void scalar_relative_odds(const float* logits, int count, float peak, float temperature, float* odds);

/// Throws LogitNotFinite.
Choice choose_token(std::span<const float> logits, const Draw& draw,
                    RelativeOdds relative_odds = scalar_relative_odds);

}  // namespace isoprobe::kernels
