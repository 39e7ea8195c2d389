#include "engine/report/formats/csv_text.h"

#include "engine/base/text.h"

namespace isoprobe {

namespace {

/// Tabs and line ends stay, since a quoted cell may hold them.
std::string with_escaped_controls(std::string_view text) {
    std::string escaped;
    for (std::size_t start = 0; start < text.size();) {
        const std::size_t end = std::min(text.find_first_of("\t\r\n", start), text.size());
        escaped += printable(text.substr(start, end - start), text.size());
        escaped += text.substr(end, 1);
        start = end + 1;
    }
    return escaped;
}

}  // namespace

std::string csv_cell(std::string_view text) {
    const auto begins_with_any = [](std::string_view value, std::string_view marks) {
        return !value.empty() && marks.find(value[0]) != std::string_view::npos;
    };
    const bool is_formula = begins_with_any(trim(text), "=+-@") || begins_with_any(text, "\t\r");
    return std::string(is_formula ? "\"'" : "\"") + replace_all(with_escaped_controls(text), "\"", "\"\"") +
           '"';
}

std::string csv_text(const Table& table) {
    std::string csv;
    for (std::vector<std::string> row : table) {
        for (std::string& cell : row) {
            if (!cell.empty() && (trim(cell) != cell || !parse_number(cell))) cell = csv_cell(cell);
        }
        csv += join(row, ",") + "\r\n";
    }
    return csv;
}

}  // namespace isoprobe
