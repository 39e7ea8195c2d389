#pragma once

#include <string_view>
#include <vector>

namespace isoprobe {

/// 1 less the edit distance over the longer length, in characters.
double levenshtein_similarity(std::string_view a, std::string_view b);

/// As SQuAD defines it: over words, less case, punctuation and English articles.
double token_f1(std::string_view answer, std::string_view expected);

/// The decimal numbers and fractions in a text, with NaN for one such as "3,5". Commas may group thousands.
std::vector<double> find_numbers(std::string_view text);

}  // namespace isoprobe
