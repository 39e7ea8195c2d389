#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "engine/probe/progress.h"
#include "engine/suite/suite.h"

namespace isoprobe {

struct ProbeOptions {
    std::string run_path;
    bool include_fallbacks = false;
    std::uint64_t seed = 1;                   ///< of the order of requests
    std::optional<std::string> suite_folder;  ///< where commands run, and whose git commit is recorded
    bool allow_launch = false;
    std::string runner_program;  ///< empty takes the isoprobe-serve beside this program
};

/// Starts the local routes, sends every request, writes the run file as replies arrive, and then runs any
/// command or judge that scores them. `report` is called about ten times a second. Throws InputError, before
/// anything is sent or written, for a missing key or a bad model. False if it was cancelled before there was
/// a run file.
bool probe(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
           const std::function<void(const Progress&)>& report);

/// Empty if the route has no `key_env`. Throws InputError if the variable is not set.
std::string read_key(const Route& route);

/// The folder in which the runs of a suite in `folder` are kept.
std::string runs_folder(const std::string& folder);
/// A name that is not taken yet, in that folder.
std::string new_run_path(const std::string& folder, const Suite& suite);

/// The suite of the local lab, which comes with the programs.
std::string lab_suite_path();

}  // namespace isoprobe
