#pragma once

#include <set>

#include "engine/import/import.h"
#include "engine/suite/dataset_index.h"

namespace isoprobe {

/// One file's records, with its columns matched to the import's fields.
class ImportSource {
public:
    ImportSource(DatasetIndex rows, const ImportOptions& options);

    const std::string& path() const { return rows_.outline.path; }
    std::size_t size() const { return rows_.size; }
    /// Parses it anew.
    Row row(std::size_t number) const { return rows_.row(number); }
    bool passes_filters(const Row& row) const;
    /// What the row has in the columns that are filtered on.
    std::vector<std::string> filtered_values(const Row& row) const;
    bool has(const std::string& field) const { return fields_.contains(field); }
    std::optional<std::string> value(const Row& row, const std::string& field) const;
    /// The cells that no field takes.
    Row unmapped(Row row) const;
    /// How to map a field that is missing.
    std::string remedy(const std::string& field) const;

private:
    DatasetIndex rows_;
    std::map<std::string, std::vector<std::string>> fields_;
    std::map<std::string, std::set<std::string>> allowed_;  // values for one column are alternatives
};

/// Throws InputError if the files do not have the same fields, or are too large together.
std::vector<ImportSource> read_import_sources(const ImportOptions& options);

/// Finds the unmapped columns with few and short values. The others, such as ids, describe no group of
/// replies.
class AttributeColumns {
public:
    void add(const Row& unmapped);
    bool contains(const std::string& column) const { return !unfit_.contains(column); }

private:
    std::map<std::string, std::set<std::string>> values_;
    std::set<std::string> unfit_;
};

}  // namespace isoprobe
