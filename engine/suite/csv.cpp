#include "engine/suite/csv.h"

#include <algorithm>
#include <tuple>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

class CsvScanner {
public:
    CsvScanner(std::string_view text, const std::string& path, char delimiter)
        : rest_(text), path_(path), delimiter_(delimiter) {}

    bool done() const { return rest_.empty(); }

    CsvRecord record() {
        CsvRecord found{line_, {}};
        do {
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
        const std::string_view taken = rest_.substr(0, rest_.find_first_of({ends.begin(), ends.size()}));
        rest_.remove_prefix(taken.size());
        return taken;
    }

    std::string field() {
        const std::size_t start = rest_.find_first_not_of(' ');
        if (start == std::string_view::npos || rest_[start] != '"')
            return std::string(take_until({delimiter_, '\n'}));
        rest_.remove_prefix(start + 1);
        const Location opening{path_, line_};
        constexpr const char* remedy = "Close the quotes, and write a quote inside them as \"\"";
        std::string value;
        for (;; value += '"') {
            value += take_until({'"'});
            if (!take('"')) throw InputError(opening, "a quoted field is never closed", remedy);
            if (!take('"')) break;
        }
        line_ += static_cast<int>(std::ranges::count(value, '\n'));
        if (!trim(take_until({delimiter_, '\n'})).empty())
            throw InputError(opening, "text follows a field's closing quote", remedy);
        return value;
    }

    std::string_view rest_;
    const std::string& path_;
    char delimiter_;
    int line_ = 1;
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
                if (filled_fields(record) == 0 || (declared && record.line == 1)) continue;
                const auto is_named = [&](const std::string& name) {
                    return std::ranges::count(record.fields, column_key(name), column_key) > 0;
                };
                const Header header{std::ranges::count_if(wanted, is_named), record.line,
                                    filled_fields(record), delimiter};
                if (header.merit() > best.merit()) best = header;
                if (record.line >= lines_searched) break;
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

std::vector<CsvRecord> parse_csv(std::string_view text, const std::string& path,
                                 const std::vector<std::string>& wanted) {
    // Line ends inside fields too, so that a checkout on Windows sends the same prompts.
    std::string normalised = replace_all(text, "\r\n", "\n");
    if (normalised.find('\r') < normalised.find('\n')) std::ranges::replace(normalised, '\r', '\n');
    const Header header = find_header(normalised, path, wanted);
    std::vector<CsvRecord> records;
    for (CsvScanner scanner(normalised, path, header.delimiter); !scanner.done();) {
        CsvRecord record = scanner.record();
        if (record.line >= header.line && filled_fields(record) > 0) records.push_back(std::move(record));
    }
    return records;
}

}  // namespace isoprobe
