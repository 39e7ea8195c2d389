#include "engine/base/time.h"

#include <array>
#include <cctype>
#include <cmath>
#include <ctime>

#include "engine/base/text.h"

namespace isoprobe {

std::optional<std::int64_t> parse_time(std::string_view text) {
    if (const auto number = parse_number(text)) {
        // 1e11 is the year 5138 in seconds, and 1973 in milliseconds. So it goes on with smaller units.
        if (*number < 1e8 || *number >= 1e20) return std::nullopt;
        double scale = 1e6;
        while (*number * scale >= 1e17) scale /= 1000;
        return std::llround(*number * scale);
    }
    std::string spaced = replace_all(replace_all(text, "UTC", "Z"), "/", "-");
    // The T of ISO 8601 parts date and time. One after a letter is in a month's name, as in 02-OCT-2026.
    for (std::size_t at = 1; at < spaced.size(); ++at) {
        if (spaced[at] == 'T' && std::isalpha(static_cast<unsigned char>(spaced[at - 1])) == 0)
            spaced[at] = ' ';
    }
    std::tm parts{};
    const char* rest = nullptr;
    // Not 01/02/2026, which is January in some countries and February in others.
    for (const char* date : {"%Y-%m-%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y"}) {
        if (rest == nullptr || parts.tm_year < 70) rest = strptime(spaced.c_str(), date, &parts);
    }
    if (rest != nullptr && *rest != '\0') rest = strptime(rest, " %H:%M", &parts);
    if (rest == nullptr || parts.tm_year < 70) return std::nullopt;
    double seconds = 0;
    if (*rest == ':') {
        const std::string_view tail(rest + 1);
        const std::string_view digits = tail.substr(0, tail.find_first_not_of("0123456789."));
        seconds = parse_number(digits).value_or(-1);
        rest = digits.end();
    }
    if (*rest != '\0') rest = strptime(rest, " %z", &parts);
    if (rest == nullptr || *rest != '\0' || seconds < 0 || seconds >= 61) return std::nullopt;
    const long offset = parts.tm_gmtoff;
    return (timegm(&parts) - offset) * 1'000'000 + std::llround(seconds * 1e6);
}

std::string format_time(std::int64_t time, const char* format) {
    const std::time_t seconds = time / 1'000'000;
    std::tm parts{};
    std::array<char, 64> text{};
    gmtime_r(&seconds, &parts);
    return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

}  // namespace isoprobe
