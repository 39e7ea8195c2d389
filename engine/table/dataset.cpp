#include "engine/table/dataset.h"

#include <fmt/format.h>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/table/csv.h"
#include "engine/table/dataset_index.h"
#include "engine/table/workbook.h"

namespace isoprobe {

std::optional<std::string> Dataset::find_column(std::string_view name) const {
    if (std::ranges::count(columns, name) > 0) return std::string(name);
    const std::string key = column_key(name);
    if (std::ranges::count(columns, key, column_key) != 1) return std::nullopt;
    return *std::ranges::find(columns, key, column_key);
}

std::string Dataset::require_column(std::string_view name, const Location& asked_at) const {
    if (auto column = find_column(name)) return *column;
    throw InputError(asked_at,
                     fmt::format("{} has no column {}", asked_at.file == path ? "it" : path, in_quotes(name)),
                     suggest(name, columns));
}

const Cell& Dataset::require_cell(const Row& row, const std::string& column) const {
    const auto found = row.cells.find(column);
    if (found == row.cells.end())
        throw InputError({path, row.line}, "this row has no " + in_quotes(column), "Give it a value");
    return found->second;
}

Dataset parse_dataset(const NamedFile& file, const std::vector<std::string>& wanted) {
    constexpr std::size_t most_cells = 50'000'000;
    DatasetIndex index = index_dataset(file, wanted);
    Dataset dataset = std::move(index.outline);
    if (index.cells > most_cells)
        throw InputError({dataset.path}, "the dataset has over 50 million cells",
                         "Use fewer rows or columns");
    dataset.rows.reserve(index.size);
    for (std::size_t number = 0; number < index.size; ++number) dataset.rows.push_back(index.row(number));
    return dataset;
}

std::vector<NamedFile> read_table_files(const std::string& path, const std::string& encoding) {
    if (extension_of(path) == ".xlsx") return {{path, workbook_as_csv(path)}};
    return read_unpacked(path, encoding);
}

Dataset read_dataset(const std::string& path, const std::vector<std::string>& wanted,
                     const std::string& encoding) {
    const std::vector<NamedFile> files = read_table_files(path, encoding);
    if (files.size() != 1)
        throw InputError({path}, "this archive holds " + counted(std::ssize(files), "file"),
                         "Unpack the one that is the dataset");
    return parse_dataset(files[0], wanted);
}

std::string row_as_json(const Row& row) {
    std::string object = "{";
    for (const auto& [column, cell] : row.cells)
        object += (object.size() > 1 ? "," : "") + dump(Json(column)) + ":" +
                  (cell.is_json ? cell.text : dump(Json(cell.text)));
    return object + "}";
}

}  // namespace isoprobe
