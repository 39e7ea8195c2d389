#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

    /// The column of this name; failing that, the only one that has it in another case.
    std::optional<std::string> find_column(std::string_view name) const;
};

/// Reads CSV (.csv, .tsv) or JSON Lines (.jsonl, .ndjson). Throws InputError, also if there are no rows.
Dataset read_dataset(const std::string& path);

}  // namespace isoprobe
