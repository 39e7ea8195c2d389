#include "engine/table/dataset_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <unordered_set>

#include "engine/base/text.h"
#include "engine/table/csv.h"
#include "engine/table/json_rows.h"

namespace isoprobe {
namespace {

class CsvRows {
public:
    CsvRows(SpooledText text, const std::vector<std::string>& wanted, DatasetIndex& index)
        : text_(std::move(text), index.outline.path, wanted) {
        TextPlace place;
        const std::optional<CsvRecord> header = text_.next(place);
        if (!header) return;
        read_header(*header, index.outline);
        while (const std::optional<CsvRecord> record = text_.next(place)) {
            if (repeats_header(*record, index.outline.path)) continue;
            require_fitting(*record, header->start.line, index.outline.path);
            index.cells += index.outline.columns.size();
            require_few_rows(++index.size, {index.outline.path, record->start.line});
            starts_.push_back(record->start);
        }
    }

    Row operator()(std::size_t number) const {
        TextPlace place = starts_[number];
        std::vector<std::string> fields = text_.next(place).value().fields;
        Row row{starts_[number].line, {}};
        for (std::size_t i = 0; i < names_.size(); ++i) {
            if (names_[i].empty()) continue;
            if (spaced_ && i > 0 && fields[i].starts_with(' ')) fields[i].erase(0, 1);
            row.cells[names_[i]] = {std::move(fields[i])};
        }
        return row;
    }

private:
    void read_header(const CsvRecord& header, Dataset& outline) {
        // Where the header has a space after every delimiter, that space is layout in the rows too.
        spaced_ = std::all_of(header.fields.begin() + 1, header.fields.end(),
                              [](const std::string& field) { return field.starts_with(' '); });
        std::unordered_set<std::string> known;
        for (const std::string& field : header.fields) {
            const std::string& name = names_.emplace_back(trim(field));
            if (name.empty()) continue;  // an exported index, or a delimiter at the end of the line
            if (!known.insert(name).second) {
                throw InputError({outline.path, header.start.line},
                                 "two columns are named " + in_quotes(name), "Rename one");
            }
            outline.columns.push_back(name);
        }
    }

    /// Files that were joined have it once for each. With one column, it could as well be a row.
    bool repeats_header(const CsvRecord& record, const std::string& path) const {
        const auto is_name = [&](const std::string& field) {
            return std::ranges::count(names_, trim(field)) > 0;
        };
        if (names_.size() < 2 || record.fields.size() != names_.size() ||
            !std::ranges::all_of(record.fields, is_name))
            return false;
        std::vector<std::string> names(names_.size());
        std::ranges::transform(record.fields, names.begin(), trim);
        if (names == names_) return true;
        if (!std::ranges::is_permutation(names, names_)) return false;
        throw InputError({path, record.start.line},
                         "this is the header again, with its columns in another order",
                         "Keep the files apart that were joined here");
    }

    void require_fitting(const CsvRecord& record, int header_line, const std::string& path) const {
        const std::vector<std::string>& fields = record.fields;
        const std::vector<std::string>& longer = fields.size() > names_.size() ? fields : names_;
        for (std::size_t i = std::min(names_.size(), fields.size()); i < longer.size(); ++i) {
            if (longer[i].empty()) continue;
            throw InputError({path, record.start.line},
                             fmt::format("this row has {}, and the header on line {} has {}",
                                         counted(std::ssize(fields), "field"), header_line, names_.size()),
                             "Put double quotes around a field that holds the delimiter or a line break");
        }
    }

    CsvText text_;
    std::vector<std::string> names_;
    bool spaced_ = false;
    std::vector<TextPlace> starts_;
};

/// Where no quote can join lines, they are counted at once, before any is taken apart.
void require_few_lines(const NamedFile& file) {
    if (file.text.view().size() < 2 * most_dataset_rows) return;
    std::size_t rows = 0;
    bool is_quoted = false;
    file.text.each_line([&](std::string_view line, int number) {
        rows += std::size_t{!is_quoted && !trim(line).empty()};
        is_quoted = is_quoted != (std::ranges::count(line, '"') % 2 == 1);
        if (rows > most_dataset_rows + 1) require_few_rows(rows, {file.name, number});
    });
}

}  // namespace

void require_few_rows(std::size_t rows, const Location& where) {
    if (rows > most_dataset_rows) throw InputError(where, "the dataset has over 20 million rows", "Split it");
}

DatasetIndex index_dataset(const NamedFile& file, const std::vector<std::string>& wanted) {
    DatasetIndex index{{file.name}};
    if (is_json_file(file)) {
        index = index_json_rows(file);
    } else if (std::ranges::count(std::array{".csv", ".tsv", ".txt", ".xlsx"}, extension_of(file.name)) > 0) {
        require_few_lines(file);
        index.row = [rows = std::make_shared<CsvRows>(file.text, wanted, index)](std::size_t number) {
            return (*rows)(number);
        };
    } else {
        throw InputError({file.name}, "the dataset's format is unknown",
                         "Save it as .csv, .tsv, .xlsx, .json or .jsonl");
    }
    if (index.size == 0) throw InputError({file.name, 1}, "the dataset has no rows", "Add at least one case");
    return index;
}

}  // namespace isoprobe
