#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isoprobe {

struct CsvRecord {
    int line = 0;
    std::vector<std::string> fields;
};

/// Splits RFC 4180 text, header included, leaving out blank records. The delimiter is the one that an
/// Excel `sep=` line names, or else the commonest of comma, semicolon, tab and bar in the first record.
/// Throws InputError for a quote that is not closed.
std::vector<CsvRecord> parse_csv(std::string_view text, const std::string& path);

}  // namespace isoprobe
