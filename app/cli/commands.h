#pragma once

#include <string>

#include "engine/suite/suite_file.h"

namespace isoprobe::cli {

struct Options {
    std::string suite_path = "isoprobe.yml";
    std::string run_path;
    SuiteOverrides overrides;
    bool eval_fallbacks = false;
    bool json = false;
};

/// Each prints its report to stdout and returns the exit code.
int eval_command(const Options& options);
int report_command(const Options& options);
int demo_command(const Options& options);

}  // namespace isoprobe::cli
