#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

#include "engine/probe/progress.h"
#include "engine/suite/suite.h"

namespace isoprobe {

struct ProbeOptions {
    std::string run_path;
    bool include_fallbacks = false;
    std::uint64_t seed = 1;      ///< of the order of requests
    std::string runner_program;  ///< empty takes the isoprobe-serve beside this program
};

/// Starts the local routes, sends every request, and writes the run file as replies arrive. `report` is
/// called about ten times a second. Throws InputError, before anything is sent or written, for a missing
/// key or a bad model. False if it was cancelled before there was a run file.
bool probe(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
           const std::function<void(const Progress&)>& report);

/// A name that is not taken yet, in `folder`/.isoprobe/runs.
std::string new_run_path(const std::string& folder, const Suite& suite);

/// The suite of the local lab, which comes with the programs.
std::string lab_suite_path();

}  // namespace isoprobe
