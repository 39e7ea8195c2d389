#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/suite/suite_file.h"

namespace isoprobe::cli {

/// The flags that stand for an eval's keys, where there is no suite.
struct ScoringFlags {
    std::optional<std::string> scorer, extract, extract_expected, level;
};

struct Options {
    std::string suite_path;
    std::string run_path;
    std::string baseline_path;
    std::string function;
    std::string format = "text";
    std::vector<std::string> paths, map, where;
    SuiteOverrides overrides;
    ScoringFlags scoring;
    bool eval_fallbacks = false;
    bool allow_launch = false;
};

/// Each prints its report to stdout and returns the exit code.
int eval_command(const Options& options);
int demo_command(const Options& options);
int report_command(const Options& options);
int import_command(const Options& options);
int score_command(const Options& options);
int calibrate_command(const Options& options);
int compare_command(const Options& options);
int history_command(const Options& options);

}  // namespace isoprobe::cli
