// JSON and JSON Lines as rows.
#pragma once

#include "engine/table/dataset_index.h"

namespace isoprobe {

/// By its name, or for .txt and .log by its first character.
bool is_json_file(const NamedFile& file);

/// Calls its second argument with each record in a value, which is valid JSON.
using RecordFinder = std::function<void(std::string_view, const std::function<void(std::string_view)>&)>;

/// The file is one object a line, objects one after another, or one document. Without `find`, each such
/// object is a row, and a document is a list of them, alone or as the only such list in an object.
DatasetIndex index_json_rows(const NamedFile& file, const RecordFinder& find = {});

Cell cell_of_json(std::string_view value);

}  // namespace isoprobe
