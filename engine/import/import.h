// Replies that were recorded elsewhere, as a run file.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/store/declared_checks.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// What `--map` can name. A column with a field's own name needs no mapping.
const std::vector<std::string>& import_fields();

/// Such a field changes what a record is, so a column is not taken for it by its name.
inline bool makes_episodes(const std::string& field) {
    return field == "messages" || field == "episode";
}

struct ImportOptions {
    std::vector<std::string> paths;
    std::map<std::string, std::string> columns;  ///< by field; "a+b" joins two columns, and "a.b" is nested
    std::vector<std::pair<std::string, std::string>> filters;
    std::string function;
    Eval eval;  ///< its extraction, scorer, level and gate
    std::string encoding;
};

/// May change the suite, once its cases are known, and name the baseline that the run is held to.
using BeforeWriting = std::function<std::optional<NamedBaseline>(Suite&)>;

/// Checks every record, then writes the run. Throws InputError, and then leaves no file.
void import_run(const ImportOptions& options, const std::string& run_path,
                const BeforeWriting& before_writing = {});

}  // namespace isoprobe
