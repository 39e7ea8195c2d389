#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace isoprobe {

/// A Perl-compatible pattern over UTF-8, with Unicode classes. Safe to share between threads.
class Regex {
public:
    struct Match {
        std::string_view whole;
        std::optional<std::string_view> first_group;
    };

    /// Throws std::invalid_argument with the reason.
    explicit Regex(std::string_view pattern);

    bool has_groups() const;
    /// Every match, left to right. `text` must be valid UTF-8. Nothing if the search had to be given up,
    /// as when a pattern backtracks without end.
    std::optional<std::vector<Match>> find_all(std::string_view text) const;
    /// False too if the search had to be given up.
    bool is_found_in(std::string_view text) const {
        const std::optional<std::vector<Match>> matches = find_all(text);
        return matches && !matches->empty();
    }

private:
    std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace isoprobe
