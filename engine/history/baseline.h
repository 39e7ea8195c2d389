#pragma once

#include <string>

#include "engine/store/run.h"

namespace isoprobe {

/// Throws InputError, before any request is paid for, unless the baseline has cases and routes of each eval.
void require_comparable(const Run& baseline, const Suite& suite);

/// Compares the run with the baseline and keeps the findings in its file, where they become part of its gate.
void record_baseline(const Run& baseline, const std::string& run_path);

}  // namespace isoprobe
