#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/spooled_text.h"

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

struct CsvDialect {
    char delimiter = ',';
    char line_end = '\n';
    bool has_quoting = true;
};

/// RFC 4180 text, from its header on.
///
/// The header is the first record that names the most `wanted` columns, so a title above it is passed
/// over. The delimiter is the one that an Excel `sep=` line names, or else whichever of comma, semicolon,
/// tab and bar gives the best such header.
class CsvText {
public:
    CsvText(SpooledText text, std::string path, const std::vector<std::string>& wanted);

    /// The first record from `place` on that is neither blank nor above the header; it moves `place` past it.
    /// Throws InputError for a quote that is not closed.
    std::optional<CsvRecord> next(TextPlace& place) const;

private:
    SpooledText text_;
    std::string path_;
    CsvDialect dialect_;
    int header_line_;
};

}  // namespace isoprobe
