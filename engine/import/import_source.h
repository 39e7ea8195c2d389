#pragma once

#include <set>

#include "engine/import/column_path.h"
#include "engine/import/import.h"
#include "engine/import/log_files.h"

namespace isoprobe {

/// One file's records, with its columns matched to the import's fields.
class ImportSource {
public:
    ImportSource(LogRows log, const ImportOptions& options);

    const std::string& path() const { return log_.rows.outline.path; }
    std::size_t size() const { return log_.rows.size; }
    /// Parses it anew.
    Row row(std::size_t number) const { return log_.rows.row(number); }
    /// False too for a row that is no reply.
    bool passes_filters(const Row& row) const;
    /// What the row has in the columns that are filtered on.
    std::vector<std::string> filtered_values(const Row& row) const;
    bool has(const std::string& field) const { return fields_.contains(field); }
    void unmap(const std::string& field) { fields_.erase(field); }
    std::optional<Cell> cell(const Row& row, const std::string& field) const;
    /// The cells that are kept beside the fields.
    Row unmapped(Row row) const;
    /// Whether a field is taken from inside this column, which then cannot explain the replies.
    bool holds_a_field(const std::string& column) const;
    /// How to map a field that is missing.
    std::string remedy(const std::string& field) const;

    /// A known tool wrote it, so a record may lack a field that others have.
    bool is_of_a_tool() const { return log_.attributes.has_value(); }
    /// All that the row says of its request; empty if it has no prompt.
    std::string request(const Row& row) const;

private:
    void map_fields(const ImportOptions& options);
    void find_request_columns(const ImportOptions& options);
    void choose_score();
    void require_found(const ColumnPath& path) const;
    void require_one_choice() const;

    LogRows log_;
    std::map<std::string, std::vector<ColumnPath>> fields_;
    std::vector<ColumnPath> request_columns_;
    std::map<ColumnPath, std::set<std::string>> allowed_;  // values for one column are alternatives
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
