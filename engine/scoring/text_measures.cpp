#include "engine/scoring/text_measures.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>

#include "engine/base/regex.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

std::vector<std::string> sorted_words(std::string_view text) {
    std::string bare = fold_case(text);
    std::erase_if(bare, [](unsigned char byte) { return byte < 0x80 && std::ispunct(byte) != 0; });
    std::ranges::replace_if(
        bare, [](char byte) { return white_space.find(byte) != std::string_view::npos; }, ' ');
    std::vector<std::string> words;
    for (const std::string_view word : split(bare, ' ')) {
        if (!word.empty() && word != "a" && word != "an" && word != "the") words.emplace_back(word);
    }
    std::ranges::sort(words);
    return words;
}

}  // namespace

double levenshtein_similarity(std::string_view a, std::string_view b) {
    const std::size_t longer = std::max(character_count(a), character_count(b));
    return longer == 0 ? 1 : static_cast<double>(longer - edit_distance(a, b)) / static_cast<double>(longer);
}

double token_f1(std::string_view answer, std::string_view expected) {
    const std::vector<std::string> given = sorted_words(answer);
    const std::vector<std::string> wanted = sorted_words(expected);
    if (given.empty() && wanted.empty()) return 1;
    std::vector<std::string> shared;
    std::ranges::set_intersection(given, wanted, std::back_inserter(shared));
    return 2 * static_cast<double>(shared.size()) / static_cast<double>(given.size() + wanted.size());
}

std::vector<double> find_numbers(std::string_view text) {
    // A minus that follows a word or number is a dash. A match takes in all of "3,5" or "1/2/2024", so that
    // its last digits never pass for a number.
    static const Regex number(
        R"(((?<![\w.])[-−–]\p{Sc}?)?(?:[0-9]+|(?<![\w.])\.[0-9]+)(?:[.,/][0-9]+)*(?:[eE][-+]?[0-9]+)?)");
    static const Regex grouped(R"(\A[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?\z)");
    const auto value_of = [](std::string_view digits) {
        return parse_number(grouped.is_found_in(digits) ? replace_all(digits, ",", "") : std::string(digits))
            .value_or(std::nan(""));
    };
    std::vector<double> numbers;
    for (const Regex::Match& match : number.find_all(text).value_or(std::vector<Regex::Match>())) {
        const std::size_t sign = match.first_group.value_or("").size();
        const std::string_view digits = match.whole.substr(sign);
        const std::size_t slash = digits.find('/');
        const double value = value_of(digits.substr(0, slash)) /
                             (slash == std::string_view::npos ? 1 : value_of(digits.substr(slash + 1)));
        numbers.push_back(sign > 0 ? -value : value);
    }
    return numbers;
}

}  // namespace isoprobe
