#include "kernels/model/sampling.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <stdexcept>

#include "kernels/model/exact_math.h"
#include "kernels/model/scalar.h"

namespace isoprobe::kernels {
namespace {

std::int64_t total_mass(std::span<const float> odds) {
    std::int64_t total = 0;
    for (const float each : odds) total += mass_of(each);
    return total;
}

Token likeliest_token(std::span<const float> logits) {
    // Compilers vectorise neither a search nor a maximum of floats. No order of comparing changes the peak.
    using Four [[gnu::vector_size(4 * sizeof(float))]] = float;
    constexpr std::size_t block = 16;
    const std::size_t blocked = logits.size() / block * block;
    Four peaks[block / 4];
    Four zeros[block / 4] = {};  // until they meet a logit that is not finite
    for (Four& each : peaks) each = Four{} + logits[0];
    for (std::size_t token = 0; token < blocked; token += block) {
        for (std::size_t part = 0; part < block / 4; ++part) {
            Four next;
            std::memcpy(&next, &logits[token + 4 * part], sizeof next);
            peaks[part] = next > peaks[part] ? next : peaks[part];
            zeros[part] += next * 0;
        }
    }
    bool finite =
        std::ranges::all_of(logits.subspan(blocked), [](float logit) { return std::isfinite(logit); });
    float peak = logits[0];
    for (const float logit : logits.subspan(blocked)) peak = std::max(peak, logit);
    for (std::size_t lane = 0; lane < block; ++lane) {
        finite &= zeros[lane / 4][lane % 4] == 0;
        peak = std::max(peak, float{peaks[lane / 4][lane % 4]});
    }
    if (!finite) throw LogitNotFinite();
    return static_cast<Token>(std::find(logits.begin(), logits.end(), peak) - logits.begin());
}

std::vector<Token> likeliest_tokens(std::span<const float> logits, std::size_t count) {
    std::vector<Token> tokens(logits.size());
    std::iota(tokens.begin(), tokens.end(), 0);
    const auto kept = tokens.begin() + static_cast<std::ptrdiff_t>(std::min(count, tokens.size()));
    std::partial_sort(tokens.begin(), kept, tokens.end(), [&](Token a, Token b) {
        return logits[a] != logits[b] ? logits[a] > logits[b] : a < b;
    });
    tokens.erase(kept, tokens.end());
    return tokens;
}

/// Zeroes the odds of the tokens that top-k, and then top-p, leave out.
void keep_nucleus(std::span<const float> logits, const SamplingRule& rule, std::vector<float>& odds) {
    std::vector<Token> ranked = likeliest_tokens(logits, rule.top_k > 0 ? rule.top_k : 64);
    std::int64_t total = 0;
    if (rule.top_k > 0) {
        for (const Token token : ranked) total += mass_of(odds[token]);
    } else {
        total = total_mass(odds);
    }
    const auto wanted = nucleus_mass(total, rule.top_p);
    std::vector<float> kept(odds.size());
    std::int64_t mass = 0;
    for (std::size_t rank = 0; rank == 0 || mass < wanted; ++rank) {
        // Most nuclei are small, so the whole vocabulary is rarely sorted.
        if (rank == ranked.size()) ranked = likeliest_tokens(logits, rank * 8);
        kept[ranked[rank]] = odds[ranked[rank]];
        mass += mass_of(odds[ranked[rank]]);
    }
    odds = std::move(kept);
}

Token draw_token(std::span<const float> odds, const Draw& draw) {
    __extension__ using Wide = unsigned __int128;
    auto left =
        static_cast<std::int64_t>((Wide{uniform_of(draw)} * static_cast<Wide>(total_mass(odds))) >> 64U);
    Token token = 0;
    for (; left >= mass_of(odds[token]); ++token) left -= mass_of(odds[token]);
    return token;
}

}  // namespace

std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter, std::uint64_t key) {
    auto key_low = static_cast<std::uint32_t>(key);
    auto key_high = static_cast<std::uint32_t>(key >> 32U);
    for (int round = 0; round < 10; ++round) {
        const std::uint64_t first = std::uint64_t{0xD2511F53} * counter[0];
        const std::uint64_t second = std::uint64_t{0xCD9E8D57} * counter[2];
        counter = {static_cast<std::uint32_t>(second >> 32U) ^ counter[1] ^ key_low,
                   static_cast<std::uint32_t>(second),
                   static_cast<std::uint32_t>(first >> 32U) ^ counter[3] ^ key_high,
                   static_cast<std::uint32_t>(first)};
        key_low += 0x9E3779B9;
        key_high += 0xBB67AE85;
    }
    return counter;
}

std::uint64_t uniform_of(const Draw& draw) {
    const auto words = philox({static_cast<std::uint32_t>(draw.position), 0, 0, 0}, draw.rule.seed);
    return (std::uint64_t{words[0]} << 32U) | words[1];
}

LogSoftmax::LogSoftmax(float peak, std::int64_t total)
    : peak_(peak), log_total_(exact_log(static_cast<double>(total) / full_mass)) {}

void scalar_relative_odds(const float* logits, int count, float peak, float temperature, float* odds) {
    for (int i = 0; i < count; ++i) odds[i] = exponential((logits[i] - peak) / temperature);
}

Choice choose_token(std::span<const float> logits, const Draw& draw, RelativeOdds relative_odds) {
    const SamplingRule& rule = draw.rule;
    const int count = static_cast<int>(logits.size());
    Choice choice{{likeliest_token(logits)}};
    const float peak = logits[choice.chosen.token];
    std::vector<float> odds;
    if (draw.forced != not_forced) {
        choice.chosen.token = draw.forced;
    } else if (rule.temperature > 0) {
        odds.resize(logits.size());
        relative_odds(logits.data(), count, peak, rule.temperature, odds.data());
        if (rule.top_k > 0 || rule.top_p < 1) keep_nucleus(logits, rule, odds);
        choice.chosen.token = draw_token(odds, draw);
    }
    if (rule.logprobs) {
        odds.resize(logits.size());
        relative_odds(logits.data(), count, peak, 1, odds.data());
        const LogSoftmax logprob(peak, total_mass(odds));
        const auto scored = [&](Token token) { return ScoredToken{token, logprob(logits[token])}; };
        choice.chosen = scored(choice.chosen.token);
        for (const Token token : likeliest_tokens(logits, rule.alternatives)) {
            choice.alternatives.push_back(scored(token));
        }
    }
    return choice;
}

}  // namespace isoprobe::kernels
