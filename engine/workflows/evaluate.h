#pragma once

#include <atomic>

#include <string>

#include "engine/probe/probe_options.h"
#include "engine/probe/progress.h"
#include "engine/store/run_paths.h"

namespace isoprobe {

/// Throws InputError unless a sequential gate can be run with these.
void require_sequential(const Suite& suite, const ProbeOptions& options);

/// Starts the local routes, sends every request, writes the run file as replies arrive, and then runs any
/// command or judge that scores them. `report` is called about ten times a second. Throws InputError, before
/// anything is sent or written, for a missing key or a bad model. False if it was cancelled before there was
/// a run file.
bool probe(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
           const ProgressReport& report);

/// The suite of the local lab, which comes with the programs.
std::string lab_suite_path();

}  // namespace isoprobe
