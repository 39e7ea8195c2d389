#pragma once

#include <array>
#include <string>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// Where two variants first differ.
struct Divergence {
    bool by_token = false;   ///< tokens are known only where the route gave logprobs; else words stand in
    int index = 0;           ///< of that token or word, from 0
    std::size_t offset = 0;  ///< in bytes of `compared`, at the start of a character
    std::array<std::string, 2> pieces;  ///< what each has there; empty where it has ended
    Metric margin;  ///< how far apart the two tokens' logprobs were, in a reply that lists both
    std::array<std::array<Metric, 2>, 2> logprobs;  ///< by reply, then by candidate; where it was listed

    /// What the logprobs at the fork point to.
    enum class Reading { Unknown, NearTie, WideGap, Drawn };
    Reading reading = Reading::Unknown;
};

Divergence first_divergence(const Variant& first, const Variant& second);

/// OpenAI and vLLM send -9999 for a logprob that they did not compute.
inline bool is_measured(const Candidate& candidate) {
    return candidate.logprob > -9999;
}
/// Some servers write every token that is part of a character as U+FFFD, so these cannot be told apart.
inline bool has_lost_its_text(const Candidate& candidate) {
    return candidate.token.find("\ufffd") != std::string::npos;
}
/// Whether a likelier token was on offer.
bool is_below_top(const TokenLogprobs& token);
/// Whether either reply rated the other's token above the one it took. No schema can have forced that.
bool passes_over_rival(const TokenLogprobs& first, const TokenLogprobs& second);

/// Whether two replies to one prompt diverge in a way that only a random draw explains. A greedy server with
/// a penalty of its own also takes tokens below the top, and rounding can then flip its choice. With
/// `constrained`, a schema may have forbidden the likeliest token.
bool diverge_by_a_draw(const std::vector<TokenLogprobs>& first, const std::vector<TokenLogprobs>& second,
                       bool constrained);

}  // namespace isoprobe
