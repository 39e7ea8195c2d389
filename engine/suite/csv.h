#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isoprobe {

struct CsvRecord {
    int line = 0;
    std::vector<std::string> fields;
};

/// One spelling for column names that differ only in case, or in spaces against underscores and hyphens.
std::string column_key(std::string_view name);

/// Splits RFC 4180 text into its header and the records after it, leaving out blank ones.
///
/// The header is the first record that names the most `wanted` columns, so a title above it is passed
/// over. The delimiter is the one that an Excel `sep=` line names, or else whichever of comma, semicolon,
/// tab and bar gives the best such header. Throws InputError for a quote that is not closed.
std::vector<CsvRecord> parse_csv(std::string_view text, const std::string& path,
                                 const std::vector<std::string>& wanted);

}  // namespace isoprobe
