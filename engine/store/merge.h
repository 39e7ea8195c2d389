#pragma once

#include <string>

#include "engine/store/merge_plan.h"

namespace isoprobe {

/// Writes every attempt of the parts to a new run file, which appears whole or not at all. It is not signed.
/// Throws InputError for a damaged part, or if `path` exists or cannot be made.
void write_merged_run(const MergePlan& plan, const std::string& path);

}  // namespace isoprobe
