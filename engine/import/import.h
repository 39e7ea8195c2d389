// Replies that were recorded elsewhere, as a run file.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/suite/suite.h"

namespace isoprobe {

/// What `--map` can name. A column with a field's own name needs no mapping.
const std::vector<std::string>& import_fields();

struct ImportOptions {
    std::vector<std::string> paths;
    std::map<std::string, std::string> columns;  ///< by field; "a+b" joins two columns
    std::vector<std::pair<std::string, std::string>> filters;
    std::string function;
    Eval eval;  ///< its extraction, scorer, level and gate
};

/// Checks every record, then writes the run. Throws InputError, and then leaves no file.
void import_run(const ImportOptions& options, const std::string& run_path);

}  // namespace isoprobe
