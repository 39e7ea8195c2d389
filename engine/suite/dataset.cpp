#include "engine/suite/dataset.h"

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/suite/csv.h"

namespace isoprobe {
namespace {

void read_csv_rows(std::string_view text, Dataset& dataset) {
    std::vector<CsvRecord> records = parse_csv(text, dataset.path);
    if (records.empty()) return;
    std::vector<std::string> names;
    for (const std::string& field : records[0].fields) {
        const std::string& name = names.emplace_back(trim(field));
        if (name.empty()) continue;  // an exported index, or a delimiter at the end of the line
        if (std::ranges::count(names, name) > 1) {
            throw InputError({dataset.path, records[0].line}, "two columns are named " + in_quotes(name),
                             "Rename one");
        }
        dataset.columns.push_back(name);
    }
    for (auto record = records.begin() + 1; record != records.end(); ++record) {
        std::vector<std::string>& fields = record->fields;
        const auto is_spare = [&](std::size_t i) {
            return i >= names.size() ? fields[i].empty() : i >= fields.size() && names[i].empty();
        };
        for (std::size_t i = std::min(names.size(), fields.size()); i < std::max(names.size(), fields.size());
             ++i) {
            if (is_spare(i)) continue;
            throw InputError({dataset.path, record->line},
                             fmt::format("this row has {}, and the header on line {} has {}",
                                         counted(std::ssize(fields), "field"), records[0].line, names.size()),
                             "Put the header first, and double quotes around a field that holds the "
                             "delimiter or a line break");
        }
        Row& row = dataset.rows.emplace_back(Row{record->line, {}});
        for (std::size_t i = 0; i < names.size(); ++i) {
            if (!names[i].empty()) row.cells[names[i]] = {std::move(fields[i])};
        }
    }
}

void read_json_lines(std::string_view text, Dataset& dataset) {
    constexpr const char* remedy = "Write one JSON object on each line";
    std::set<std::string> columns;
    for (int line = 1; !text.empty(); ++line) {
        const std::string_view record = text.substr(0, text.find_first_of("\r\n"));
        text.remove_prefix(record.size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
        if (trim(record).empty()) continue;
        const Json object = parse_json(record, {dataset.path, line}, remedy);
        if (!object.is_object())
            throw InputError({dataset.path, line}, "this line is not a JSON object", remedy);
        Row& row = dataset.rows.emplace_back(Row{line, {}});
        for (const auto& [name, value] : object.items()) {
            columns.insert(name);
            if (!value.is_null()) row.cells[name] = {as_text(value), !value.is_string()};
        }
    }
    dataset.columns.assign(columns.begin(), columns.end());
}

}  // namespace

std::optional<std::string> Dataset::find_column(std::string_view name) const {
    std::vector<std::string> alike;
    for (const std::string& column : columns) {
        if (column == name) return column;
        if (lower_case(trim(column)) == lower_case(name)) alike.push_back(column);
    }
    return alike.size() == 1 ? std::optional(alike[0]) : std::nullopt;
}

Dataset read_dataset(const std::string& path) {
    require_readable(path);
    Dataset dataset{path, {}, {}};
    const std::string extension = lower_case(std::filesystem::path(path).extension().string());
    if (extension == ".csv" || extension == ".tsv") {
        read_csv_rows(read_text_file(path), dataset);
    } else if (extension == ".jsonl" || extension == ".ndjson") {
        read_json_lines(read_text_file(path), dataset);
    } else {
        throw InputError({path}, "the dataset's format is unknown", "Save it as .csv, .tsv or .jsonl");
    }
    if (dataset.rows.empty()) throw InputError({path, 1}, "the dataset has no rows", "Add at least one case");
    return dataset;
}

}  // namespace isoprobe
