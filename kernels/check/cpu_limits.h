#pragma once

#include <span>

#include "kernels/check/timing.h"
#include "kernels/cpu/cpu_backend.h"
#include "kernels/model/host_memory.h"
#include "kernels/model/thread_pool.h"

namespace isoprobe::kernels {

struct CpuLimits {
    double memory_gb_per_s;  ///< the best of several patterns of reading
    double fma_gflops;       ///< fused multiply-adds that never leave the registers
};

/// Jobs that do nothing but read or multiply, to be timed in turn with what is held against them.
class LimitProbes {
public:
    /// The memory is probed on `bytes`, which should be as many as the weights take.
    LimitProbes(const CpuOptions& options, std::size_t bytes);

    std::vector<TimedJob> jobs();
    /// From the medians of `jobs`.
    CpuLimits limits(std::span<const Timing> timings) const;

private:
    const InstructionSet& instructions_;
    ThreadPool pool_;
    HostMemory memory_;
    std::size_t words_per_thread_;
};

}  // namespace isoprobe::kernels
