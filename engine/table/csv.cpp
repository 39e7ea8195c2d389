#include "engine/table/csv.h"

#include <algorithm>
#include <tuple>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

class CsvScanner {
public:
    CsvScanner(std::string_view text, const std::string& path, CsvDialect dialect, TextPlace from = {})
        : size_(text.size()),
          rest_(text.substr(from.offset)),
          path_(path),
          dialect_(dialect),
          line_(from.line) {}

    bool done() const { return rest_.empty(); }
    TextPlace place() const { return {size_ - rest_.size(), line_}; }

    CsvRecord record() {
        CsvRecord found{place(), {}};
        if (rest_.starts_with(byte_order_mark))
            rest_.remove_prefix(byte_order_mark.size());  // of a joined file
        do {
            if (found.fields.size() == most_columns)
                throw InputError({path_, found.start.line}, "this row has over 100,000 fields",
                                 "Use fewer columns");
            found.fields.push_back(field());
        } while (take(dialect_.delimiter));
        take(dialect_.line_end);
        ++line_;
        return found;
    }

private:
    bool take(char byte) {
        if (!rest_.starts_with(byte)) return false;
        rest_.remove_prefix(1);
        return true;
    }

    std::string_view take_until(std::initializer_list<char> ends) {
        const std::string_view taken(rest_.begin(), std::ranges::find_first_of(rest_, ends));
        rest_.remove_prefix(taken.size());
        return taken;
    }

    std::string_view rest_of_field() {
        std::string_view taken = take_until({dialect_.delimiter, dialect_.line_end});
        if (taken.ends_with('\r') && !rest_.starts_with(dialect_.delimiter)) taken.remove_suffix(1);
        return taken;
    }

    std::string field() {
        const std::size_t start = rest_.find_first_not_of(' ');
        if (!dialect_.has_quoting || start == std::string_view::npos || rest_[start] != '"')
            return std::string(rest_of_field());
        rest_.remove_prefix(start + 1);
        const int opening = line_;
        constexpr const char* remedy = "Close the quotes, and write a quote inside them as \"\"";
        std::string value;
        for (;; value += '"') {
            value += take_until({'"'});
            if (!take('"')) throw InputError({path_, opening}, "a quoted field is never closed", remedy);
            if (!take('"')) break;
        }
        line_ += static_cast<int>(std::ranges::count(value, dialect_.line_end));
        if (!trim(rest_of_field()).empty())
            throw InputError({path_, opening}, "text follows a field's closing quote", remedy);
        return value;
    }

    std::size_t size_;
    std::string_view rest_;
    const std::string& path_;
    CsvDialect dialect_;
    int line_;
};

struct Header {
    std::ptrdiff_t named = -1;
    int line = 0;
    std::ptrdiff_t fields = 0;
    char delimiter = ',';

    auto merit() const { return std::tuple(named, -line, fields); }
};

std::ptrdiff_t filled_fields(const CsvRecord& record) {
    return std::ranges::count_if(record.fields,
                                 [](const std::string& field) { return !trim(field).empty(); });
}

Header find_header(std::string_view text, const std::string& path, char line_end,
                   const std::vector<std::string>& wanted) {
    constexpr int lines_searched = 30;
    const bool declared = lower_case(text.substr(0, 4)) == "sep=" && text.size() > 5;
    Header best;
    for (const char delimiter : declared ? text.substr(4, 1) : ",;\t|") {
        try {
            for (CsvScanner scanner(text, path, {delimiter, line_end}); !scanner.done();) {
                const CsvRecord record = scanner.record();
                if (filled_fields(record) == 0 || (declared && record.start.line == 1)) continue;
                const auto is_named = [&](const std::string& name) {
                    return std::ranges::count(record.fields, column_key(name), column_key) > 0;
                };
                const Header header{std::ranges::count_if(wanted, is_named), record.start.line,
                                    filled_fields(record), delimiter};
                if (header.merit() > best.merit()) best = header;
                if (record.start.line >= lines_searched) break;
            }
        } catch (const InputError&) {
            // Quotes rarely balance under the wrong delimiter. Under the right one, the full pass reports it.
        }
    }
    return best;
}

bool has_stray_quote(std::string_view field) {
    field = trim(field);
    return field.starts_with('"') &&
           (field.size() < 2 || !field.ends_with('"') ||
            replace_all(field.substr(1, field.size() - 2), "\"\"", "").find('"') != std::string::npos);
}

/// A database's TSV has no quoting. It shows in that each line is a whole row, though some quote is not
/// closed.
bool is_plain_tsv(const SpooledText& text, const Header& header) {
    if (header.delimiter != '\t') return false;
    std::size_t fields = 0;
    bool are_whole = true, has_stray = false;
    text.each_line([&](std::string_view line, int number) {
        if (number < header.line || !are_whole || trim(line).empty()) return;
        const std::vector<std::string_view> cells = split(line, '\t');
        if (fields == 0) fields = cells.size();
        are_whole = cells.size() == fields;
        has_stray = has_stray || std::ranges::any_of(cells, has_stray_quote);
    });
    return are_whole && has_stray;
}

}  // namespace

std::string column_key(std::string_view name) {
    std::string key = fold_case(trim(replace_all(name, "\u00a0", " ")));
    std::ranges::replace_if(
        key, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
    return key;
}

CsvText::CsvText(SpooledText text, std::string path, const std::vector<std::string>& wanted)
    : text_(std::move(text)), path_(std::move(path)) {
    const std::string_view all = text_.view();
    const std::string_view first_end = all.substr(std::min(all.find_first_of("\r\n"), all.size()), 2);
    const char line_end = first_end.starts_with('\r') && first_end != "\r\n" ? '\r' : '\n';
    const Header header = find_header(all, path_, line_end, wanted);
    dialect_ = {header.delimiter, line_end, !is_plain_tsv(text_, header)};
    header_line_ = header.line;
}

std::optional<CsvRecord> CsvText::next(TextPlace& place) const {
    for (CsvScanner scanner(text_.view(), path_, dialect_, place); !scanner.done();) {
        CsvRecord record = scanner.record();
        place = scanner.place();
        text_.have_read(place.offset - record.start.offset);
        if (record.start.line >= header_line_ && filled_fields(record) > 0) return record;
    }
    return std::nullopt;
}

}  // namespace isoprobe
