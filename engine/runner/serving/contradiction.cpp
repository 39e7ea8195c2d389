#include "engine/runner/serving/contradiction.h"

#include <algorithm>
#include <set>

#include "engine/base/text.h"

namespace isoprobe::runner {
namespace {

// Probabilities of a contradiction, chosen on tests/meaning/tuning-pairs.jsonl.
constexpr double clear_contradiction = 0.8;
constexpr double possible_contradiction = 0.5;
constexpr double confirmed_by_sentences = 0.7;
/// The model was trained on single sentences, and misses more in longer texts.
constexpr int part_tokens = 128;

class ContradictionSearch {
public:
    explicit ContradictionSearch(EntailmentModel& model) : model_(model) {}

    std::optional<TextPair> in_texts(const TextPair& texts) {
        const std::array sizes{count_(texts[0]), count_(texts[1])};
        const bool is_short = std::ranges::max(sizes) <= std::min(part_tokens, model_.most_tokens() / 2);
        const std::vector<TextPair> parts =
            is_short
                ? std::vector{texts}
                : aligned_parts(without_shared_sentences(texts), part_tokens, model_.most_tokens(), count_);
        // A stub such as "OK." contradicts nothing, so a far shorter text must follow from the other.
        const std::size_t shorter = sizes[0] < sizes[1] ? 0 : 1;
        bool is_unfounded_stub = 4 * sizes[shorter] < sizes[1 - shorter];
        // The model finds that a mere greeting follows from anything.
        if (is_unfounded_stub && !share_a_word(texts)) return texts;
        for (const TextPair& part : parts) {
            if (part[0] == part[1]) {
                is_unfounded_stub = false;
                continue;
            }
            const std::array<Entailment, 2> found = model_.both_ways(part[0], part[1]);
            is_unfounded_stub = is_unfounded_stub && found[1 - shorter].entails < 0.5;
            const double likeliest = std::max(found[0].contradicts, found[1].contradicts);
            if (likeliest <= possible_contradiction) continue;
            const auto [both_ways, sentences] = worst_sentences(part);
            if (both_ways > confirmed_by_sentences) return sentences;
            if (likeliest > clear_contradiction)
                return both_ways > possible_contradiction / 2 ? sentences : part;
        }
        return is_unfounded_stub ? std::optional(texts) : std::nullopt;
    }

private:
    /// The two that most surely contradict each other in both directions, with that probability.
    std::pair<double, TextPair> worst_sentences(const TextPair& part) {
        std::pair<double, TextPair> worst(0, part);
        for (const TextPair& sentences : aligned_parts(part, 0, model_.most_tokens(), count_)) {
            if (sentences[0] == sentences[1]) continue;
            const std::array<Entailment, 2> found = model_.both_ways(sentences[0], sentences[1]);
            worst = std::max(worst, {std::min(found[0].contradicts, found[1].contradicts), sentences});
        }
        return worst;
    }

    EntailmentModel& model_;
    TokenCounter count_ = std::bind_front(&EntailmentModel::tokens_in, &model_);
};

}  // namespace

std::optional<TextPair> find_contradiction(EntailmentModel& model, const TextPair& texts) {
    return ContradictionSearch(model).in_texts(texts);
}

bool looks_english(const EntailmentModel& model, const std::string& text) {
    static const std::set<std::string_view> function_words{
        "the",  "and",   "of", "to", "is", "for",  "with", "that", "has",  "been", "are", "not",
        "this", "their", "by", "it", "be", "from", "were", "had",  "have", "you",  "she", "they"};
    const auto beyond_ascii = std::ranges::count_if(text, [](unsigned char byte) { return byte >= 0x80; });
    if (2 * beyond_ascii > std::ssize(text) && beyond_ascii > 8) return false;
    int words = 0, english = 0;
    std::string plain;
    const std::string lower = replace_all(lower_case(text), "\n", " ");
    for (const std::string_view word : split(lower, ' ')) {
        if (word.empty() ||
            std::ranges::any_of(word, [](unsigned char byte) { return std::isdigit(byte) != 0; }))
            continue;
        ++words;
        english += int{function_words.contains(word)};
        plain += " " + std::string(word);
    }
    // Terse notes have no function words either, but the tokenizer still knows most of their words whole.
    return words < 5 || 15 * english >= words || model.tokens_in(plain) < 1.7 * words;
}

}  // namespace isoprobe::runner
