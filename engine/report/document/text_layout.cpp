#include "engine/report/document/text_layout.h"

#include <algorithm>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr std::size_t line_width = 100;

}  // namespace

std::string format_table(const Table& rows, int indent, std::size_t left_columns) {
    Table cells = rows;
    std::vector<std::size_t> widths;
    for (std::vector<std::string>& row : cells) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t column = 0; column < row.size(); ++column) {
            row[column] = printable(row[column]);
            widths[column] = std::max(widths[column], character_count(row[column]));
        }
    }
    std::string text;
    for (const std::vector<std::string>& row : cells) {
        std::string line(indent, ' ');
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - character_count(row[column]), ' ');
            line += (column < left_columns ? row[column] + padding : padding + row[column]) + "  ";
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

std::string paragraph(std::string_view text, int indent, int hang) {
    const std::string safe = printable(text, text.size());
    std::string wrapped(indent, ' ');
    std::size_t column = indent;
    bool in_quote = false;  // a model's text is never broken, since its white space may be the point
    for (std::size_t start = 0, end = 0; end <= safe.size(); ++end) {
        if (end < safe.size() && safe[end] == '"') in_quote = !in_quote;
        if (end < safe.size() && (safe[end] != ' ' || in_quote)) continue;
        const std::string_view word = std::string_view(safe).substr(start, end - start);
        if (start > 0 && column + 1 + character_count(word) > line_width) {
            wrapped += "\n" + std::string(column = indent + hang, ' ');
        } else if (start > 0) {
            wrapped += ' ';
            ++column;
        }
        wrapped += word;
        column += character_count(word);
        start = end + 1;
    }
    return wrapped + "\n";
}

}  // namespace isoprobe
