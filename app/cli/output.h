#pragma once

#include <string>

#include "app/cli/command_table.h"
#include "engine/analysis/analysis.h"

namespace isoprobe::cli {

/// Throws if stdout cannot take it, so that a full disk is not a silent success.
void print(const std::string& text);
/// --format, for `print_report`. The command must have --json already.
void add_format_flag(const Command& command, std::string& format);
void print_report(const Analysis& analysis, const std::string& format);
Analysis print_report(const std::string& run_path, const std::string& format);
int exit_code(Verdict verdict);

}  // namespace isoprobe::cli
