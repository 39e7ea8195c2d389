#include "engine/base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <stdexcept>
#include <string>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// The library's own limit on the memory of one search is 20 GB.
pcre2_match_context* search_limits() {
    constexpr std::uint32_t most_kibibytes = 1U << 20U;
    static pcre2_match_context* const context = [] {
        pcre2_match_context* made = pcre2_match_context_create(nullptr);
        pcre2_set_heap_limit(made, most_kibibytes);
        return made;
    }();
    return context;
}

}  // namespace

Regex::Regex(std::string_view pattern) {
    int error = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                              PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &error, &offset, nullptr),
                pcre2_code_free);
    if (!code_) {
        std::array<PCRE2_UCHAR, 256> reason{};
        pcre2_get_error_message(error, reason.data(), reason.size());
        throw std::invalid_argument(reinterpret_cast<const char*>(reason.data()) +
                                    (" at offset " + std::to_string(offset)));
    }
}

bool Regex::has_groups() const {
    std::uint32_t groups = 0;
    pcre2_pattern_info(code_.get(), PCRE2_INFO_CAPTURECOUNT, &groups);
    return groups > 0;
}

std::optional<std::vector<Regex::Match>> Regex::find_all(std::string_view text) const {
    if (valid_utf8_length(text) < text.size()) return std::nullopt;
    const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data(
        pcre2_match_data_create(2, nullptr), pcre2_match_data_free);
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());
    const auto* subject = reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
    std::vector<Match> matches;
    // After any match, an empty one at the same place is not another match.
    for (PCRE2_SIZE start = 0, flags = 0;; start = bounds[1], flags = PCRE2_NOTEMPTY_ATSTART) {
        const int groups =
            pcre2_match(code_.get(), subject, text.size(), start,
                        static_cast<std::uint32_t>(flags) | PCRE2_NO_UTF_CHECK, data.get(), search_limits());
        if (groups == PCRE2_ERROR_NOMATCH) return matches;
        // By way of a subroutine, \K can end a match before its start, and the search would never move on.
        if (groups < 0 || bounds[0] < start || bounds[1] < bounds[0]) return std::nullopt;
        Match& match = matches.emplace_back(Match{text.substr(bounds[0], bounds[1] - bounds[0])});
        if (groups != 1 && bounds[2] != PCRE2_UNSET)
            match.first_group = text.substr(bounds[2], bounds[3] - bounds[2]);
    }
}

}  // namespace isoprobe
