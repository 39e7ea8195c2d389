#include "engine/base/text.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>
#include <numeric>

namespace isoprobe {
namespace {

bool is_continuation(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80;
}

/// The length of the first character, or 0 if it is not valid.
std::size_t decode(std::string_view bytes, utf8proc_int32_t& code) {
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()), std::ssize(bytes), &code);
    return length > 0 ? length : 0;
}

/// Whether some continuation would make these bytes one character.
bool could_be_finished(std::string_view start) {
    return std::ranges::any_of(std::string_view("\x80\xbf"), [&](char background) {
        utf8proc_int32_t code = 0;
        return decode(std::string(start) + std::string(3, background), code) > start.size();
    });
}

bool reorders_or_controls(utf8proc_int32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;  // XML forbids those two
}

std::u32string characters_of(std::string_view text) {
    std::u32string characters;
    for (utf8proc_int32_t code = 0; !text.empty(); characters += static_cast<char32_t>(code)) {
        text.remove_prefix(std::max<std::size_t>(decode(text, code), 1));
    }
    return characters;
}

}  // namespace

std::string_view trim(std::string_view text) {
    const std::size_t first = text.find_first_not_of(white_space);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(white_space) + 1 - first);
}

std::string lower_case(std::string_view text) {
    std::string lowered(text);
    for (char& letter : lowered) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lowered;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (std::size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

std::string fold_case(std::string_view text) {
    utf8proc_uint8_t* folded = nullptr;
    const auto length =
        utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &folded,
                     static_cast<utf8proc_option_t>(UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE));
    const std::unique_ptr<void, void (*)(void*)> owner(folded, std::free);
    return length < 0 ? lower_case(text) : std::string(reinterpret_cast<const char*>(folded), length);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
        end = text.find(separator);
        parts.push_back(text.substr(0, end));
    }
    return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    std::string joined;
    for (std::size_t i = 0; i < parts.size(); ++i) joined.append(i == 0 ? "" : separator).append(parts[i]);
    return joined;
}

std::string list_in_words(const std::vector<std::string>& parts) {
    if (parts.size() < 2) return join(parts);
    return join({parts.begin(), parts.end() - 1}) + " and " + parts.back();
}

std::string counted(long long count, std::string_view singular, std::string_view plural) {
    if (count == 1) return fmt::format("1 {}", singular);
    return plural.empty() ? fmt::format("{} {}s", count, singular) : fmt::format("{} {}", count, plural);
}

std::optional<double> parse_number(std::string_view text) {
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
    return value;
}

int line_at(std::string_view text, std::size_t offset) {
    return 1 + static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

std::size_t character_count(std::string_view text) {
    return text.size() - std::ranges::count_if(text, is_continuation);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
    const std::u32string target = characters_of(b);
    std::vector<std::size_t> row(target.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char32_t letter : characters_of(a)) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j) {
            const std::size_t replaced = diagonal + (letter == target[j - 1] ? 0 : 1);
            diagonal = row[j];
            row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

std::size_t valid_utf8_length(std::string_view bytes) {
    std::size_t valid = 0;
    for (utf8proc_int32_t code = 0; valid < bytes.size();) {
        const std::size_t length =
            static_cast<unsigned char>(bytes[valid]) < 0x80 ? 1 : decode(bytes.substr(valid), code);
        if (length == 0) break;
        valid += length;
    }
    return valid;
}

std::string repair_utf8(std::string_view bytes) {
    std::string text;
    for (std::size_t valid = 0; (valid = valid_utf8_length(bytes)) < bytes.size();) {
        text.append(bytes.substr(0, valid)).append("\ufffd");
        bytes.remove_prefix(valid);
        std::size_t broken = 1;  // a character cut short is one mistake, however many bytes it has
        while (broken < bytes.size() && could_be_finished(bytes.substr(0, broken + 1))) ++broken;
        bytes.remove_prefix(broken);
    }
    return text.append(bytes);
}

std::size_t character_start(std::string_view text, std::size_t offset) {
    while (offset > 0 && offset < text.size() && is_continuation(text[offset])) --offset;
    return offset;
}

std::size_t unfinished_utf8_length(std::string_view bytes) {
    if (bytes.empty()) return 0;
    const std::string_view last = bytes.substr(character_start(bytes, bytes.size() - 1));
    return could_be_finished(last) ? last.size() : 0;
}

std::string printable(std::string_view text, std::size_t most_characters) {
    std::string shown;
    for (std::size_t characters = 0; !text.empty(); ++characters) {
        if (characters == most_characters) return shown + "…";
        utf8proc_int32_t code = 0;
        const std::size_t length = decode(text, code);
        if (length == 0) {
            shown += "\ufffd";
        } else if (const std::size_t named = std::string_view("\n\r\t").find(text[0]);
                   named != std::string_view::npos) {
            shown += {'\\', "nrt"[named]};
        } else {
            shown += reorders_or_controls(code) ? fmt::format("\\u{:04x}", code)
                                                : std::string(text.substr(0, length));
        }
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return shown;
}

std::string in_quotes(std::string_view text, std::size_t most_characters) {
    return '"' + printable(text, most_characters) + '"';
}

std::string with_visible_space(std::string_view text) {
    std::string shown;
    const std::string valid = repair_utf8(text);
    for (std::size_t at = 0, length = 0; at < valid.size(); at += length) {
        utf8proc_int32_t code = 0;
        length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&valid[at]), -1, &code);
        const utf8proc_category_t kind = utf8proc_category(code);
        const bool is_unseen = kind == UTF8PROC_CATEGORY_CF || (code >= 0xfe00 && code <= 0xfe0f) ||
                               (kind >= UTF8PROC_CATEGORY_ZS && kind <= UTF8PROC_CATEGORY_ZP);
        const std::size_t sign = std::string_view(" \n\t\r").find(valid[at]);
        shown += sign != std::string_view::npos ? std::array{"·", "↵\n", "⇥", "␍"}.at(sign)
                 : is_unseen                    ? fmt::format("\\u{:04x}", code)
                                                : valid.substr(at, length);
    }
    return shown;
}

std::string start_of(std::string_view text, std::size_t bytes) {
    return text.size() <= bytes ? std::string(text)
                                : std::string(text.substr(0, character_start(text, bytes))) + "…";
}

std::string end_of(std::string_view text, std::size_t bytes) {
    return text.size() <= bytes ? std::string(text)
                                : "…" + std::string(text.substr(character_start(text, text.size() - bytes)));
}

std::string suggest(std::string_view unknown, const std::vector<std::string>& known) {
    const auto distance = [&](const std::string& name) {
        return edit_distance(lower_case(unknown.substr(0, 100)), lower_case(name.substr(0, 100)));
    };
    const auto nearest = std::ranges::min_element(known, {}, distance);
    if (nearest != known.end() &&
        distance(*nearest) <= std::max<std::size_t>(1, (character_count(unknown) + 1) / 3)) {
        return "Write " + in_quotes(*nearest) + " if that is what you meant";
    }
    return "Use one of: " + printable(join(known), 400);
}

std::string percent(std::optional<double> share) {
    if (!share) return "–";
    if (*share > 0 && *share < 0.0005) return "<0.1%";
    if (*share < 1 && *share >= 0.9995) return ">99.9%";
    return fmt::format("{:.1f}%", 100 * *share);
}

}  // namespace isoprobe
