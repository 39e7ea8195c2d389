// A run keeps the flags that shaped its suite, so that --resume needs none of them again.
#pragma once

#include <map>
#include <string>

#include "engine/suite/suite_file.h"

namespace isoprobe::cli {

/// As entries of the run file's `meta`.
std::map<std::string, std::string> kept_flags(const SuiteOverrides& overrides);
/// Fills in those that were not given again.
void recall_flags(const std::string& run_path, SuiteOverrides& overrides);

}  // namespace isoprobe::cli
