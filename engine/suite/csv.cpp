#include "engine/suite/csv.h"

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

char guess_delimiter(std::string_view text) {
    constexpr std::string_view candidates = ",;\t|";
    std::array<int, candidates.size()> counts{};
    bool quoted = false;
    for (const char byte : text.substr(std::min(text.size(), text.find_first_not_of(" \n")))) {
        if (byte == '"') quoted = !quoted;
        if (quoted) continue;
        if (byte == '\n') break;
        if (const std::size_t which = candidates.find(byte); which != std::string_view::npos) ++counts[which];
    }
    return candidates[std::ranges::max_element(counts) - counts.begin()];
}

class CsvScanner {
public:
    CsvScanner(std::string_view text, const std::string& path)
        : rest_(text), path_(path), delimiter_(guess_delimiter(text)) {
        if (lower_case(text.substr(0, 4)) == "sep=" && text.size() > 5 && text[5] == '\n') {
            delimiter_ = text[4];
            rest_.remove_prefix(6);
            ++line_;
        }
    }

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

}  // namespace

std::vector<CsvRecord> parse_csv(std::string_view text, const std::string& path) {
    // Line ends inside fields too, so that a checkout on Windows sends the same prompts.
    std::string normalised = replace_all(text, "\r\n", "\n");
    if (normalised.find('\n') == std::string::npos) std::ranges::replace(normalised, '\r', '\n');
    std::vector<CsvRecord> records;
    for (CsvScanner scanner(normalised, path); !scanner.done();) {
        CsvRecord record = scanner.record();
        if (std::ranges::any_of(record.fields,
                                [](const std::string& field) { return !trim(field).empty(); })) {
            records.push_back(std::move(record));
        }
    }
    return records;
}

}  // namespace isoprobe
