// How far a reply is from what a reference would have written, token by token.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/providers/reply.h"

namespace isoprobe {

/// The reference's logprobs for each token of a reply, given the tokens before it.
using Reading = std::vector<TokenLogprobs>;

/// One wild token must not outweigh a whole audit.
inline constexpr double largest_gap = 1;

/// For each token, how much likelier the reference's own choice was, in nats. It stops where the route may
/// have split the text into other tokens, since the reference has then read another context than the route
/// had.
std::vector<double> gaps_of(const Reading& reading, bool is_cut_off);

/// The gaps that honest kernels would have had at the first `count` of the same places.
std::vector<double> gaps_of_choices(const Reading& reference, const Reading& honest, std::size_t count);

/// The mean of several readings of one reply, over the candidates of the first.
Reading mean_reading(const std::vector<Reading>& readings);

/// The gaps of one reply to each prompt. A prompt without a reply has none.
struct Distance {
    std::vector<std::vector<double>> gaps;

    int tokens() const;
    /// Tokens that were not the reference's choice.
    int forks() const;
    /// The mean gap of a token; 0 with no tokens.
    double mean() const;
};

/// How many standard errors `first` lies above `factor` times `second`. Prompts are the independent draws.
double excess_z(const Distance& first, double factor, const Distance& second);

}  // namespace isoprobe
