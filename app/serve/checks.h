#pragma once

#include "engine/runner/models/loaded_model.h"

namespace isoprobe::runner {

/// Each prints to stdout and returns the exit code.
int selftest_command(const std::string& vectors, const std::string& arithmetic, bool requires_gpu, bool json);
/// Says which device `--device auto` takes for each kind of kernels, and why.
int devices_command(bool json);
int bench_command(const BackendOptions& backend, int repeats, bool json);

}  // namespace isoprobe::runner
