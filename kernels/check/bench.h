#pragma once

#include <string>
#include <vector>

#include "kernels/cpu/cpu_backend.h"

namespace isoprobe::kernels {

/// Every matmul of one SmolLM2-135M forward pass, so that the weights come from memory, as in use.
struct MatmulTiming {
    int batch;
    double invariant_gflops;
    double openblas_gflops;  ///< the faster of OpenBLAS's own threads and the standard mode's slicing
    double weight_gb_per_s;  ///< of the invariant kernel
};

/// The whole forward pass, in tokens a second.
struct ModelTiming {
    std::string workload;
    double invariant;
    double standard;
};

struct BenchResult {
    std::string device;
    std::string peer;
    double memory_gb_per_s;
    std::vector<MatmulTiming> matmul;
    std::vector<ModelTiming> model;
};

/// Each figure is the median of `repeats` timings, taken in turn with those of its peer.
BenchResult run_bench(const CpuOptions& options, int repeats);
std::string format_bench(const BenchResult& result);

}  // namespace isoprobe::kernels
