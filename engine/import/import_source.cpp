#include "engine/import/import_source.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/text.h"
#include "engine/import/promptfoo.h"

namespace isoprobe {

const std::vector<std::string>& import_fields() {
    static const std::vector<std::string> fields{
        "case",   "rollout", "route",  "output", "expected", "score",         "model",        "fingerprint",
        "region", "time",    "prompt", "error",  "cached",   "finish_reason", "prompt_tokens"};
    return fields;
}

ImportSource::ImportSource(DatasetIndex rows, const ImportOptions& options) : rows_(std::move(rows)) {
    const Dataset& outline = rows_.outline;
    const Location file{path()};
    for (const std::string& field : import_fields()) {
        const auto mapped = options.columns.find(field);
        if (const auto column =
                outline.find_column(mapped == options.columns.end() ? field : mapped->second)) {
            fields_[field] = {*column};
        } else if (mapped != options.columns.end() && !mapped->second.empty()) {
            for (const std::string_view part : split(mapped->second, '+'))
                fields_[field].push_back(outline.require_column(part, file));
        }
    }
    if (!has("case")) throw InputError(file, "no column tells which case a record is of", remedy("case"));
    for (const auto& [name, value] : options.filters)
        allowed_[outline.require_column(name, file)].insert(value);
}

bool ImportSource::passes_filters(const Row& row) const {
    return std::ranges::equal(
        allowed_, filtered_values(row),
        [](const auto& filter, const std::string& value) { return filter.second.contains(value); });
}

std::vector<std::string> ImportSource::filtered_values(const Row& row) const {
    std::vector<std::string> values;
    for (const auto& [column, allowed] : allowed_) {
        const auto cell = row.cells.find(column);
        values.emplace_back(cell == row.cells.end() ? "" : trim(cell->second.text));
    }
    return values;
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

Row ImportSource::unmapped(Row row) const {
    for (const auto& [field, columns] : fields_) {
        for (const std::string& column : columns) row.cells.erase(column);
    }
    return row;
}

std::string ImportSource::remedy(const std::string& field) const {
    return "Pass --map " + field + "=COLUMN, with one of: " + printable(join(rows_.outline.columns), 600);
}

std::vector<ImportSource> read_import_sources(const ImportOptions& options) {
    std::vector<std::string> wanted;
    for (const std::string& field : import_fields())
        wanted.push_back(options.columns.contains(field) ? options.columns.at(field) : field);
    constexpr std::size_t most_bytes = std::size_t{8} << 30U;
    std::size_t bytes = 0, records = 0;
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
            bytes += file.bytes.size();
            std::optional<DatasetIndex> results = read_promptfoo_results(file);
            const ImportSource& source = sources.emplace_back(
                results ? std::move(*results) : index_dataset(std::move(file), wanted), options);
            records += source.size();
            if (bytes > most_bytes || records > most_dataset_rows) {
                throw InputError({source.path()},
                                 "with this file, the import is over 8 GiB or 20 million records",
                                 "Import the files in parts");
            }
            for (const std::string field : {"rollout", "route", "output", "expected", "score"}) {
                if (source.has(field) == sources[0].has(field)) continue;
                throw InputError({source.path()},
                                 "only one of this file and " + sources[0].path() + " has a column " + field,
                                 "Import them apart, or pass --map " + field + "= to leave it out");
            }
        }
    }
    return sources;
}

void AttributeColumns::add(const Row& unmapped) {
    constexpr std::size_t most_values = 32;
    constexpr std::size_t longest_value = 120;
    for (const auto& [column, cell] : unmapped.cells) {
        if (unfit_.contains(column)) continue;
        std::set<std::string>& values = values_[column];
        if (cell.text.size() <= longest_value) values.insert(cell.text);
        if (values.size() > most_values || cell.text.size() > longest_value) unfit_.insert(column);
    }
}

}  // namespace isoprobe
