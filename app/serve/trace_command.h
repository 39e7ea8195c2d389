#pragma once

#include <string>

#include "engine/runner/models/loaded_model.h"
#include "kernels/check/trace.h"

namespace isoprobe::runner {

struct TraceFlags {
    std::string prompt = "Tell a story about a lighthouse keeper.";
    std::string request_path;
    kernels::TraceOptions options;
};

/// Runs one request alone and in a batch, and prints where their bits part. Returns the exit code.
int trace_command(const ModelOptions& options, TraceFlags flags, bool json);

}  // namespace isoprobe::runner
