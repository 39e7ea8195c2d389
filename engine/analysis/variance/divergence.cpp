#include "engine/analysis/variance/divergence.h"

#include <algorithm>
#include <cmath>

#include <span>
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// From `begin`, through the character that holds the byte before `end`.
std::string whole_characters(std::string_view text, std::size_t begin, std::size_t end) {
    end = std::min(end, text.size());
    while (character_start(text, end) != end) ++end;
    return std::string(text.substr(begin, end - begin));
}

/// Tokens may run past the text, into a stop sequence.
bool is_spelled_by_tokens(const Variant& variant) {
    std::string spelled;
    for (const TokenLogprobs& token : variant.tokens) spelled += token.chosen.token;
    return !variant.tokens.empty() && variant.compared == variant.text && spelled.starts_with(variant.text);
}

Metric logprob_in(const TokenLogprobs& offered, const std::string& token) {
    const auto listed = std::ranges::find(offered.alternatives, token, &Candidate::token);
    const Candidate* found = listed == offered.alternatives.end() ? nullptr : &*listed;
    if (offered.chosen.token == token) found = &offered.chosen;
    return found != nullptr && is_measured(*found) ? Metric(found->logprob) : std::nullopt;
}

void weigh_candidates(const std::array<const TokenLogprobs*, 2>& tokens, Divergence& divergence) {
    // bf16 logits near 20 are 0.125 apart, so rounding alone bridges a few such steps.
    constexpr double near_tie = 0.25;
    constexpr double wide_gap = 1;
    double widest = 0;
    int listing_both = 0;
    for (std::size_t reply = 0; reply < 2; ++reply) {
        const TokenLogprobs& offered = *tokens[reply];
        auto& logprobs = divergence.logprobs[reply];
        logprobs = {logprob_in(offered, tokens[0]->chosen.token),
                    logprob_in(offered, tokens[1]->chosen.token)};
        if (logprobs[0] && logprobs[1]) {
            const double margin = std::abs(*logprobs[0] - *logprobs[1]);
            divergence.margin = divergence.margin.value_or(margin);
            widest = std::max(widest, margin);
            ++listing_both;
        } else if (logprobs[reply]) {  // a rival that is not listed lies below all that are
            for (const Candidate& listed : offered.alternatives) {
                if (is_measured(listed)) widest = std::max(widest, *logprobs[reply] - listed.logprob);
            }
        }
    }
    if (listing_both > 0 && widest <= near_tie) divergence.reading = Divergence::Reading::NearTie;
    if (widest >= wide_gap) divergence.reading = Divergence::Reading::WideGap;
    if (is_below_top(*tokens[0]) || is_below_top(*tokens[1]))
        divergence.reading = passes_over_rival(*tokens[0], *tokens[1]) ? Divergence::Reading::Drawn
                                                                       : Divergence::Reading::Unknown;
}

Divergence diverge_by_token(const Variant& first, const Variant& second, std::size_t shared_bytes) {
    Divergence divergence{true};
    std::size_t offset = 0;
    const std::size_t most = std::min(first.tokens.size(), second.tokens.size());
    std::size_t index = 0;
    for (; index < most; ++index) {
        const std::string& token = first.tokens[index].chosen.token;
        if (token != second.tokens[index].chosen.token || offset + token.size() > shared_bytes) break;
        offset += token.size();
    }
    divergence.index = static_cast<int>(index);
    divergence.offset = std::min(character_start(first.text, offset), character_start(second.text, offset));
    const auto piece = [&](const Variant& variant) {
        return whole_characters(
            variant.text, divergence.offset,
            offset + (index < variant.tokens.size() ? variant.tokens[index].chosen.token.size() : 0));
    };
    divergence.pieces = {piece(first), piece(second)};
    if (index < most && divergence.pieces[0] != divergence.pieces[1] &&
        first.tokens[index].chosen.token != second.tokens[index].chosen.token)
        weigh_candidates({&first.tokens[index], &second.tokens[index]}, divergence);
    return divergence;
}

Divergence diverge_by_word(std::string_view first, std::string_view second, std::size_t shared_bytes) {
    constexpr std::size_t reach = 24;  // JSON and many scripts have no spaces to stop at
    const std::string_view shared = first.substr(0, character_start(first, shared_bytes));
    const std::size_t word_start = shared.find_last_of(white_space) + 1;
    Divergence divergence;
    for (std::string_view rest = trim(shared.substr(0, word_start)); !rest.empty(); ++divergence.index) {
        rest = trim(rest.substr(std::min(rest.size(), rest.find_first_of(white_space))));
    }
    divergence.offset = character_start(shared, std::max(word_start + reach, shared.size()) - reach);
    const auto piece = [&](std::string_view text) {
        return whole_characters(
            text, divergence.offset,
            std::min(text.find_first_of(white_space, shared_bytes + 1), shared_bytes + reach));
    };
    divergence.pieces = {piece(first), piece(second)};
    return divergence;
}

constexpr double logprob_rounding = 1e-3;  // servers round logprobs, and may break a near-tie either way
/// The most that a repetition, presence or frequency penalty is taken to move a logit.
constexpr double largest_penalty = 2;

bool is_same_token(const Candidate& one, const Candidate& other) {
    return one.token == other.token &&
           (!has_lost_its_text(one) || std::abs(one.logprob - other.logprob) <= logprob_rounding);
}

bool is_beyond_any_penalty(const TokenLogprobs& token) {
    return std::ranges::any_of(token.alternatives, [&](const Candidate& other) {
        return other.token != token.chosen.token && is_measured(token.chosen) &&
               other.logprob > token.chosen.logprob + largest_penalty;
    });
}

/// Whether every likelier token is one that the reply has used already.
bool avoids_a_repeat(const TokenLogprobs& token, std::span<const TokenLogprobs> before) {
    return std::ranges::all_of(token.alternatives, [&](const Candidate& other) {
        return other.logprob <= token.chosen.logprob + logprob_rounding ||
               (!has_lost_its_text(other) && std::ranges::any_of(before, [&](const TokenLogprobs& used) {
                   return used.chosen.token == other.token;
               }));
    });
}

/// Under any fixed penalty, a greedy choice changes only if the logprobs moved its way.
bool defies_greedy_choice(const TokenLogprobs& first, const TokenLogprobs& second) {
    const auto lead_of_first = [&](const TokenLogprobs& offered) {
        const Metric ours = logprob_in(offered, first.chosen.token),
                     theirs = logprob_in(offered, second.chosen.token);
        return ours && theirs && !has_lost_its_text(first.chosen) ? Metric(*ours - *theirs) : Metric();
    };
    if (const Metric here = lead_of_first(first), there = lead_of_first(second); here && there)
        return *here <= *there;
    return std::ranges::find_first_of(first.alternatives, second.alternatives) != first.alternatives.end();
}

}  // namespace

bool diverge_by_a_draw(const std::vector<TokenLogprobs>& first, const std::vector<TokenLogprobs>& second,
                       bool constrained) {
    const auto [ours, theirs] =
        std::ranges::mismatch(first, second, is_same_token, &TokenLogprobs::chosen, &TokenLogprobs::chosen);
    if (ours == first.end() || theirs == second.end()) return false;
    if (!(constrained ? passes_over_rival(*ours, *theirs) : is_below_top(*ours) || is_below_top(*theirs)))
        return false;
    if (is_beyond_any_penalty(*ours) || is_beyond_any_penalty(*theirs)) return true;
    const std::span before(first.begin(), ours);
    return defies_greedy_choice(*ours, *theirs) &&
           !(avoids_a_repeat(*ours, before) && avoids_a_repeat(*theirs, before));
}

bool is_below_top(const TokenLogprobs& token) {
    return std::ranges::any_of(token.alternatives, [&](const Candidate& other) {
        return !is_same_token(other, token.chosen) && other.logprob > token.chosen.logprob + logprob_rounding;
    });
}

bool passes_over_rival(const TokenLogprobs& first, const TokenLogprobs& second) {
    const auto passes_over = [](TokenLogprobs own, const TokenLogprobs& other) {
        std::erase_if(own.alternatives,
                      [&](const Candidate& each) { return each.token != other.chosen.token; });
        return is_below_top(own);
    };
    return passes_over(first, second) || passes_over(second, first);
}

Divergence first_divergence(const Variant& first, const Variant& second) {
    const std::size_t shared_bytes =
        std::ranges::mismatch(first.compared, second.compared).in1 - first.compared.begin();
    return is_spelled_by_tokens(first) && is_spelled_by_tokens(second)
               ? diverge_by_token(first, second, shared_bytes)
               : diverge_by_word(first.compared, second.compared, shared_bytes);
}

}  // namespace isoprobe
