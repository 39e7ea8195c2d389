#pragma once

#include <memory>
#include <string>

#include "kernels/cpu/cpu_backend.h"
#include "kernels/model/thread_pool.h"

namespace isoprobe::runner {

struct BackendOptions {
    std::string kernels = "invariant";
    std::string arithmetic;  ///< for replay alone
    std::string device = "auto";
    std::string instructions = "auto";
    int threads = kernels::available_cpus();
};

struct BackendChoice {
    std::unique_ptr<kernels::Backend> backend;
    std::string reason;  ///< why this device, where a GPU was looked for
};

/// Each throws InputError if this machine cannot run what is asked for.
kernels::CpuOptions cpu_options(const BackendOptions& options);
BackendChoice choose_backend(const BackendOptions& options);

}  // namespace isoprobe::runner
