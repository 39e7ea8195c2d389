#include "engine/runner/text/aligned_parts.h"

#include <algorithm>
#include <set>

#include "engine/base/text.h"

namespace isoprobe::runner {
namespace {

/// A sentence that is too long is halved, at a space if it has one.
void add_sentence(std::string_view sentence, int most_tokens, const TokenCounter& count,
                  std::vector<std::string>& sentences) {
    sentence = trim(sentence);
    if (sentence.empty()) return;
    const std::size_t space = sentence.rfind(' ', sentence.size() / 2);
    const std::size_t middle = space != std::string_view::npos && space > sentence.size() / 4
                                   ? space
                                   : character_start(sentence, sentence.size() / 2);
    if (middle == 0 || count(std::string(sentence)) <= most_tokens)
        return void(sentences.emplace_back(sentence));
    add_sentence(sentence.substr(0, middle), most_tokens, count, sentences);
    add_sentence(sentence.substr(middle), most_tokens, count, sentences);
}

std::vector<std::string> sentences_of(std::string_view text, int most_tokens, const TokenCounter& count) {
    std::vector<std::string> sentences;
    std::size_t start = 0;
    for (std::size_t at = 1; at < text.size(); ++at) {
        // "1. " begins the item of a list, and ends nothing.
        const bool ends = text[at] == ' ' && at > start + 4 &&
                          std::string_view(".!?").find(text[at - 1]) != std::string_view::npos;
        if (!ends && text[at] != '\n') continue;
        add_sentence(text.substr(start, at - start), most_tokens, count, sentences);
        start = at;
    }
    add_sentence(text.substr(start), most_tokens, count, sentences);
    return sentences;
}

/// The first five letters of each word, which stand in for its stem.
std::set<std::string> all_stems_of(const std::string& text) {
    std::set<std::string> stems;
    std::string word;
    for (const unsigned char byte : lower_case(text) + ' ') {
        if (std::isalnum(byte) != 0 || byte >= 0x80) {
            word += static_cast<char>(byte);
            continue;
        }
        if (!word.empty()) stems.insert(word.substr(0, 5));
        word.clear();
    }
    return stems;
}

/// Those of numbers and of longer words.
std::set<std::string> stems_of(const std::string& text) {
    std::set<std::string> stems = all_stems_of(text);
    std::erase_if(stems, [](const std::string& stem) {
        return stem.size() <= 3 && std::isdigit(static_cast<unsigned char>(stem[0])) == 0;
    });
    return stems;
}

/// For each of `ours`, the one of `theirs` that shares most of its stems. A tie goes to the nearest place.
std::vector<std::size_t> best_matches(const std::vector<std::string>& ours,
                                      const std::vector<std::string>& theirs) {
    std::vector<std::set<std::string>> their_stems(theirs.size());
    std::ranges::transform(theirs, their_stems.begin(), stems_of);
    std::vector<std::size_t> matches;
    for (std::size_t index = 0; index < ours.size(); ++index) {
        const std::set<std::string> stems = stems_of(ours[index]);
        std::vector<std::pair<double, double>> fits;
        for (const std::set<std::string>& other : their_stems) {
            const auto shared =
                std::ranges::count_if(stems, [&](const std::string& stem) { return other.contains(stem); });
            const double apart = (double(index) + 0.5) / double(ours.size()) -
                                 (double(fits.size()) + 0.5) / double(theirs.size());
            fits.emplace_back(double(shared) / double(1 + stems.size() + other.size()), -apart * apart);
        }
        matches.push_back(std::ranges::max_element(fits) - fits.begin());
    }
    return matches;
}

std::vector<std::string> packed(const std::vector<std::string>& sentences, int most_tokens,
                                const TokenCounter& count) {
    std::vector<std::string> parts;
    for (const std::string& sentence : sentences) {
        if (!parts.empty() && most_tokens > 0 && count(parts.back() + " " + sentence) <= most_tokens) {
            parts.back() += " " + sentence;
        } else {
            parts.push_back(sentence);
        }
    }
    return parts;
}

}  // namespace

std::vector<TextPair> aligned_parts(const TextPair& texts, int part_tokens, int most_tokens,
                                    const TokenCounter& count) {
    const int half = most_tokens / 2;
    const std::vector<std::string> ours = sentences_of(texts[0], half, count),
                                   theirs = sentences_of(texts[1], half, count);
    if (ours.empty() || theirs.empty()) return {};
    const std::vector<std::string> parts = packed(ours, std::min(part_tokens, half), count);
    std::vector<std::vector<std::string>> partners(parts.size());
    const std::vector<std::size_t> homes = best_matches(theirs, parts), nearest = best_matches(parts, theirs);
    for (std::size_t index = 0; index < theirs.size(); ++index)
        partners[homes[index]].push_back(theirs[index]);
    std::vector<TextPair> pairs;
    for (std::size_t index = 0; index < parts.size(); ++index) {
        if (partners[index].empty()) partners[index] = {theirs[nearest[index]]};
        for (std::string& partner : packed(partners[index], part_tokens == 0 ? 0 : half, count))
            pairs.push_back({parts[index], std::move(partner)});
    }
    return pairs;
}

TextPair without_shared_sentences(const TextPair& texts) {
    const auto sentences = [](const std::string& text) {
        return sentences_of(text, 1, [](const std::string&) { return 0; });
    };
    TextPair rest = texts;
    for (std::size_t side = 0; side < 2; ++side) {
        const std::vector<std::string> theirs = sentences(texts[1 - side]);
        const std::set shared(theirs.begin(), theirs.end());
        std::vector<std::string> own = sentences(texts[side]);
        if (std::erase_if(own, [&](const std::string& each) { return shared.contains(each); }) > 0 &&
            !own.empty())
            rest[side] = join(own, "\n");
    }
    return rest;
}

bool share_a_word(const TextPair& texts) {
    const std::set<std::string> ours = all_stems_of(texts[0]), theirs = all_stems_of(texts[1]);
    return std::ranges::find_first_of(ours, theirs) != ours.end();
}

}  // namespace isoprobe::runner
