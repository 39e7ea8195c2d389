#include "engine/suite/csv.h"

#include <algorithm>
#include <tuple>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

class CsvScanner {
public:
    CsvScanner(std::string_view text, const std::string& path, char delimiter, TextPlace from = {})
        : size_(text.size()),
          rest_(text.substr(from.offset)),
          path_(path),
          delimiter_(delimiter),
          line_(from.line) {}

    bool done() const { return rest_.empty(); }
    TextPlace place() const { return {size_ - rest_.size(), line_}; }

    CsvRecord record() {
        CsvRecord found{place(), {}};
        do {
            if (found.fields.size() == most_columns)
                throw InputError({path_, found.start.line}, "this row has over 100,000 fields",
                                 "Use fewer columns");
            found.fields.push_back(field());
        } while (take(delimiter_));
        take('\n');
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

    std::string field() {
        const std::size_t start = rest_.find_first_not_of(' ');
        if (start == std::string_view::npos || rest_[start] != '"')
            return std::string(take_until({delimiter_, '\n'}));
        rest_.remove_prefix(start + 1);
        const int opening = line_;
        constexpr const char* remedy = "Close the quotes, and write a quote inside them as \"\"";
        std::string value;
        for (;; value += '"') {
            value += take_until({'"'});
            if (!take('"')) throw InputError({path_, opening}, "a quoted field is never closed", remedy);
            if (!take('"')) break;
        }
        line_ += static_cast<int>(std::ranges::count(value, '\n'));
        if (!trim(take_until({delimiter_, '\n'})).empty())
            throw InputError({path_, opening}, "text follows a field's closing quote", remedy);
        return value;
    }

    std::size_t size_;
    std::string_view rest_;
    const std::string& path_;
    char delimiter_;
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

Header find_header(std::string_view text, const std::string& path, const std::vector<std::string>& wanted) {
    constexpr int lines_searched = 30;
    const bool declared = lower_case(text.substr(0, 4)) == "sep=" && text.size() > 5;
    Header best;
    for (const char delimiter : declared ? text.substr(4, 1) : ",;\t|") {
        try {
            for (CsvScanner scanner(text, path, delimiter); !scanner.done();) {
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

}  // namespace

std::string column_key(std::string_view name) {
    std::string key = fold_case(trim(replace_all(name, "\u00a0", " ")));
    std::ranges::replace_if(
        key, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
    return key;
}

CsvText::CsvText(std::string text, std::string path, const std::vector<std::string>& wanted)
    : text_(std::move(text)), path_(std::move(path)) {
    // Line ends inside fields too, so that a checkout on Windows sends the same prompts.
    if (text_.find('\r') != std::string::npos) text_ = replace_all(text_, "\r\n", "\n");
    if (text_.find('\r') < text_.find('\n')) std::ranges::replace(text_, '\r', '\n');
    const Header header = find_header(text_, path_, wanted);
    delimiter_ = header.delimiter;
    header_line_ = header.line;
}

std::optional<CsvRecord> CsvText::next(TextPlace& place) const {
    for (CsvScanner scanner(text_, path_, delimiter_, place); !scanner.done();) {
        CsvRecord record = scanner.record();
        place = scanner.place();
        if (record.start.line >= header_line_ && filled_fields(record) > 0) return record;
    }
    return std::nullopt;
}

std::vector<CsvRecord> parse_csv(std::string text, const std::string& path,
                                 const std::vector<std::string>& wanted) {
    const CsvText csv(std::move(text), path, wanted);
    std::vector<CsvRecord> records;
    for (TextPlace place; auto record = csv.next(place);) records.push_back(std::move(*record));
    return records;
}

}  // namespace isoprobe
