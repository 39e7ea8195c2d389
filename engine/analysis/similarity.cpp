#include "engine/analysis/similarity.h"

#include <algorithm>

#include "engine/base/text.h"

namespace isoprobe {

const std::vector<std::uint64_t>& Similarity::word_pairs(int form) {
    const auto [entry, is_new] = word_pairs_.try_emplace(form);
    std::vector<std::uint64_t>& pairs = entry->second;
    if (!is_new) return pairs;
    constexpr std::uint32_t edge = 0;  // marks the start and the end
    std::uint64_t previous = edge;
    for (std::string_view rest = trim(replies_.form_text(form)); !rest.empty();) {
        const std::string_view word = rest.substr(0, rest.find_first_of(white_space));
        const std::uint32_t number =
            words_.try_emplace(word, static_cast<std::uint32_t>(words_.size() + 1)).first->second;
        pairs.push_back(previous << 32U | number);
        previous = number;
        rest = trim(rest.substr(word.size()));
    }
    pairs.push_back(previous << 32U | edge);
    std::ranges::sort(pairs);
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    return pairs;
}

double Similarity::operator()(int first, int second) {
    if (first == second) return 1;
    if (!replies_.eval().extract.empty() && (replies_.is_answer(first) || replies_.is_answer(second)))
        return 0;
    const std::vector<std::uint64_t>& a = word_pairs(first);
    const std::vector<std::uint64_t>& b = word_pairs(second);
    std::size_t shared = 0;
    for (std::size_t i = 0, j = 0; i < a.size() && j < b.size();) {
        const std::uint64_t left = a[i];
        const std::uint64_t right = b[j];
        shared += left == right ? 1 : 0;
        i += left <= right ? 1 : 0;
        j += right <= left ? 1 : 0;
    }
    return static_cast<double>(shared) / static_cast<double>(a.size() + b.size() - shared);
}

}  // namespace isoprobe
