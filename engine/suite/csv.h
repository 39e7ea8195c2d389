#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isoprobe {

inline constexpr std::size_t most_columns = 100'000;

struct TextPlace {
    std::size_t offset = 0;
    int line = 1;
};

struct CsvRecord {
    TextPlace start;
    std::vector<std::string> fields;
};

/// One spelling for column names that differ only in case, or in spaces against underscores and hyphens.
std::string column_key(std::string_view name);

/// RFC 4180 text, from its header on.
///
/// The header is the first record that names the most `wanted` columns, so a title above it is passed
/// over. The delimiter is the one that an Excel `sep=` line names, or else whichever of comma, semicolon,
/// tab and bar gives the best such header.
class CsvText {
public:
    CsvText(std::string text, std::string path, const std::vector<std::string>& wanted);

    /// The first record from `place` on that is neither blank nor above the header; it moves `place` past it.
    /// Throws InputError for a quote that is not closed.
    std::optional<CsvRecord> next(TextPlace& place) const;

private:
    std::string text_, path_;
    char delimiter_;
    int header_line_;
};

/// The header and every record after it.
std::vector<CsvRecord> parse_csv(std::string text, const std::string& path,
                                 const std::vector<std::string>& wanted);

}  // namespace isoprobe
