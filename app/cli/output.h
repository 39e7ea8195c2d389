#pragma once

#include <string>

#include "engine/analysis/analysis.h"

namespace isoprobe::cli {

/// Throws if stdout cannot take it, so that a full disk is not a silent success.
void print(const std::string& text);
Analysis print_report(const std::string& run_path, const std::string& format);
int exit_code(Verdict verdict);

}  // namespace isoprobe::cli
