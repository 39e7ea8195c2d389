// Cuts two texts into parts that speak of the same things, for a model that can read only so much.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

namespace isoprobe::runner {

using TokenCounter = std::function<int(const std::string&)>;
using TextPair = std::array<std::string, 2>;

/// Every sentence of each text is in some pair, and no pair has more than `most_tokens`. A part of the first
/// text has whole sentences up to `part_tokens`, so 0 gives single sentences.
std::vector<TextPair> aligned_parts(const TextPair& texts, int part_tokens, int most_tokens,
                                    const TokenCounter& count);

/// Without the sentences that both have, which would drown the others. A text that has no other stays whole.
TextPair without_shared_sentences(const TextPair& texts);

bool share_a_word(const TextPair& texts);

}  // namespace isoprobe::runner
