#pragma once

#include <set>

#include "engine/store/import.h"

namespace isoprobe {

/// One file's records, filtered, with its columns matched to the import's fields.
class ImportSource {
public:
    ImportSource(Dataset dataset, const ImportOptions& options);

    const std::string& path() const { return dataset_.path; }
    const std::vector<Row>& rows() const { return dataset_.rows; }
    Location location(const Row& row) const { return {dataset_.path, row.line}; }
    bool has(const std::string& field) const { return fields_.contains(field); }
    std::optional<std::string> value(const Row& row, const std::string& field) const;
    /// The cells that no field takes.
    Row unmapped(const Row& row) const;
    /// How to map a field that is missing.
    std::string remedy(const std::string& field) const;

private:
    Dataset dataset_;
    std::map<std::string, std::vector<std::string>> fields_;
};

/// Throws InputError if no record is left, or the files do not have the same fields.
std::vector<ImportSource> read_import_sources(const ImportOptions& options);

/// The unmapped columns with few and short values. The others, such as ids, describe no group of replies.
std::set<std::string> attribute_columns(const std::vector<ImportSource>& sources);

}  // namespace isoprobe
