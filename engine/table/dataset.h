#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/archive.h"
#include "engine/base/error.h"

namespace isoprobe {

struct Cell {
    std::string text;  ///< a string as itself, any other JSON value as JSON
    bool is_json = false;
};

struct Row {
    int line = 0;
    std::map<std::string, Cell> cells;  ///< a JSON null is left out
};

struct Dataset {
    std::string path;
    std::vector<std::string> columns;
    std::vector<Row> rows;

    /// The column of this name; failing that, the only one with its `column_key`.
    std::optional<std::string> find_column(std::string_view name) const;
    /// These throw InputError.
    std::string require_column(std::string_view name, const Location& asked_at) const;
    const Cell& require_cell(const Row& row, const std::string& column) const;
};

/// CSV, TSV, JSON or JSON Lines, by the file's name. `wanted` columns help to find a CSV's header.
/// Throws InputError, also if there are no rows.
Dataset parse_dataset(const NamedFile& file, const std::vector<std::string>& wanted = {});
/// The same, from a file that may be compressed, or be a workbook.
Dataset read_dataset(const std::string& path, const std::vector<std::string>& wanted = {},
                     const std::string& encoding = "");
/// As `read_unpacked`, with a workbook as the text of a CSV file.
std::vector<NamedFile> read_table_files(const std::string& path, const std::string& encoding);

std::string row_as_json(const Row& row);

}  // namespace isoprobe
