#include "engine/analysis/parting.h"

#include <algorithm>
#include <cmath>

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

Figure margin_to(const TokenLogprobs& token, const TokenLogprobs& rival) {
    const auto listed = std::ranges::find(token.alternatives, rival.chosen.token, &Candidate::token);
    if (listed == token.alternatives.end() || std::min(listed->logprob, token.chosen.logprob) <= -9999)
        return std::nullopt;
    return std::abs(token.chosen.logprob - listed->logprob);
}

Parting part_by_token(const Variant& first, const Variant& second, std::size_t shared_bytes) {
    Parting parting{true};
    std::size_t offset = 0;
    const std::size_t most = std::min(first.tokens.size(), second.tokens.size());
    std::size_t index = 0;
    for (; index < most; ++index) {
        const std::string& token = first.tokens[index].chosen.token;
        if (token != second.tokens[index].chosen.token || offset + token.size() > shared_bytes) break;
        offset += token.size();
    }
    parting.index = static_cast<int>(index);
    parting.offset = std::min(character_start(first.text, offset), character_start(second.text, offset));
    const auto piece = [&](const Variant& variant) {
        return whole_characters(
            variant.text, parting.offset,
            offset + (index < variant.tokens.size() ? variant.tokens[index].chosen.token.size() : 0));
    };
    parting.pieces = {piece(first), piece(second)};
    if (index < most && parting.pieces[0] != parting.pieces[1]) {
        parting.margin = margin_to(first.tokens[index], second.tokens[index]);
        if (!parting.margin) parting.margin = margin_to(second.tokens[index], first.tokens[index]);
    }
    return parting;
}

Parting part_by_word(std::string_view first, std::string_view second, std::size_t shared_bytes) {
    constexpr std::size_t reach = 24;  // JSON and many scripts have no spaces to stop at
    const std::string_view shared = first.substr(0, character_start(first, shared_bytes));
    const std::size_t word_start = shared.find_last_of(white_space) + 1;
    Parting parting;
    for (std::string_view rest = trim(shared.substr(0, word_start)); !rest.empty(); ++parting.index) {
        rest = trim(rest.substr(std::min(rest.size(), rest.find_first_of(white_space))));
    }
    parting.offset = character_start(shared, std::max(word_start + reach, shared.size()) - reach);
    const auto piece = [&](std::string_view text) {
        return whole_characters(
            text, parting.offset,
            std::min(text.find_first_of(white_space, shared_bytes + 1), shared_bytes + reach));
    };
    parting.pieces = {piece(first), piece(second)};
    return parting;
}

}  // namespace

Parting first_parting(const Variant& first, const Variant& second) {
    const std::size_t shared_bytes =
        std::ranges::mismatch(first.compared, second.compared).in1 - first.compared.begin();
    return is_spelled_by_tokens(first) && is_spelled_by_tokens(second)
               ? part_by_token(first, second, shared_bytes)
               : part_by_word(first.compared, second.compared, shared_bytes);
}

}  // namespace isoprobe
