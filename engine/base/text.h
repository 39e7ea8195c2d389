#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isoprobe {

inline constexpr std::string_view white_space = " \t\n\r\f\v";

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);  ///< ASCII letters only
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// Unicode case folding, for comparing without case.
std::string fold_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
/// "a", "a and b", "a, b and c".
std::string list_in_words(const std::vector<std::string>& parts);
/// "1 case", "2 cases".
std::string counted(long long count, std::string_view singular, std::string_view plural = {});
/// "96.4%", or "–" for no metric. It never rounds to 0% or 100% what is neither.
std::string percent(std::optional<double> share);

/// The whole text as a finite number.
std::optional<double> parse_number(std::string_view text);
/// The number, from 1, of the line that holds this byte.
int line_at(std::string_view text, std::size_t offset);

std::size_t character_count(std::string_view text);
/// Levenshtein's, in characters.
std::size_t edit_distance(std::string_view a, std::string_view b);

std::size_t valid_utf8_length(std::string_view bytes);
/// Replaces what is not UTF-8 by U+FFFD.
std::string repair_utf8(std::string_view bytes);
/// How many bytes at the end begin a character that more bytes could finish.
std::size_t unfinished_utf8_length(std::string_view bytes);
/// The start of the character that holds this byte.
std::size_t character_start(std::string_view text, std::size_t offset);

/// One line that is safe for a terminal: controls and direction marks become escapes, and text
/// beyond `most_characters` becomes an ellipsis.
std::string printable(std::string_view text, std::size_t most_characters = 200);
std::string in_quotes(std::string_view text, std::size_t most_characters = 60);

/// With a sign or an escape for each character that would not be seen.
std::string with_visible_space(std::string_view text);
/// At most so many bytes, and an ellipsis if that is not all.
std::string start_of(std::string_view text, std::size_t bytes);
std::string end_of(std::string_view text, std::size_t bytes);

/// A remedy for an unknown name: the nearest known one, or else all of them.
std::string suggest(std::string_view unknown, const std::vector<std::string>& known);

}  // namespace isoprobe
