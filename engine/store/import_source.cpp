#include "engine/store/import_source.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/text.h"

namespace isoprobe {

const std::vector<std::string>& import_fields() {
    static const std::vector<std::string> fields{
        "case",   "rollout", "route",  "output", "expected", "score",         "model",        "fingerprint",
        "region", "time",    "prompt", "error",  "cached",   "finish_reason", "prompt_tokens"};
    return fields;
}

ImportSource::ImportSource(Dataset dataset, const ImportOptions& options) : dataset_(std::move(dataset)) {
    const Location file{dataset_.path};
    for (const std::string& field : import_fields()) {
        const auto mapped = options.columns.find(field);
        if (const auto column =
                dataset_.find_column(mapped == options.columns.end() ? field : mapped->second)) {
            fields_[field] = {*column};
        } else if (mapped != options.columns.end() && !mapped->second.empty()) {
            for (const std::string_view part : split(mapped->second, '+'))
                fields_[field].push_back(dataset_.require_column(part, file));
        }
    }
    if (!has("case")) throw InputError(file, "no column tells which case a record is of", remedy("case"));

    std::map<std::string, std::set<std::string>> allowed;  // values for one column are alternatives
    for (const auto& [name, value] : options.filters)
        allowed[dataset_.require_column(name, file)].insert(value);
    std::erase_if(dataset_.rows, [&](const Row& row) {
        return std::ranges::any_of(allowed, [&](const auto& filter) {
            const auto cell = row.cells.find(filter.first);
            return !filter.second.contains(cell == row.cells.end() ? ""
                                                                   : std::string(trim(cell->second.text)));
        });
    });
}

std::optional<std::string> ImportSource::value(const Row& row, const std::string& field) const {
    const auto columns = fields_.find(field);
    if (columns == fields_.end()) return std::nullopt;
    std::vector<std::string> parts;
    for (const std::string& column : columns->second) {
        const auto cell = row.cells.find(column);
        if (cell == row.cells.end()) return std::nullopt;
        parts.push_back(cell->second.text);
    }
    return join(parts, "/");
}

Row ImportSource::unmapped(const Row& row) const {
    Row rest = row;
    for (const auto& [field, columns] : fields_) {
        for (const std::string& column : columns) rest.cells.erase(column);
    }
    return rest;
}

std::string ImportSource::remedy(const std::string& field) const {
    return "Pass --map " + field + "=COLUMN, with one of: " + printable(join(dataset_.columns), 600);
}

std::vector<ImportSource> read_import_sources(const ImportOptions& options) {
    std::vector<std::string> wanted;
    for (const std::string& field : import_fields())
        wanted.push_back(options.columns.contains(field) ? options.columns.at(field) : field);
    std::vector<ImportSource> sources;
    for (const std::string& path : options.paths) {
        // Twice the same replies would look like perfect agreement.
        const auto is_this_file = [&](const std::string& other) {
            std::error_code missing;
            return std::filesystem::equivalent(path, other, missing);
        };
        if (std::ranges::count_if(options.paths, is_this_file) > 1)
            throw InputError({path}, "this file is named twice", "Name it once");
        for (NamedFile& file : read_unpacked(path)) {
            std::optional<Dataset> results = read_promptfoo_results(file);
            const ImportSource& source = sources.emplace_back(
                results ? std::move(*results) : parse_dataset(std::move(file), wanted), options);
            for (const std::string field : {"rollout", "route", "output", "expected", "score"}) {
                if (source.has(field) == sources[0].has(field)) continue;
                throw InputError({source.path()},
                                 "only one of this file and " + sources[0].path() + " has a column " + field,
                                 "Import them apart, or pass --map " + field + "= to leave it out");
            }
        }
    }
    if (std::ranges::all_of(sources, [](const ImportSource& source) { return source.rows().empty(); })) {
        throw InputError({options.paths[0]}, "no record is left to import",
                         "Check the values given to --where");
    }
    return sources;
}

std::set<std::string> attribute_columns(const std::vector<ImportSource>& sources) {
    constexpr std::size_t most_values = 32;
    constexpr std::size_t longest_value = 120;
    std::map<std::string, std::set<std::string>> values;
    std::set<std::string> unfit;
    for (const ImportSource& source : sources) {
        for (const Row& row : source.rows()) {
            for (const auto& [column, cell] : source.unmapped(row).cells) {
                if (unfit.contains(column)) continue;
                values[column].insert(cell.text);
                if (values[column].size() > most_values || cell.text.size() > longest_value)
                    unfit.insert(column);
            }
        }
    }
    std::set<std::string> columns;
    for (const auto& [column, seen] : values) {
        if (!unfit.contains(column)) columns.insert(column);
    }
    return columns;
}

}  // namespace isoprobe
