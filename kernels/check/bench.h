#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/check/bench_plan.h"
#include "kernels/cpu/cpu_backend.h"
#include "kernels/cuda/gpu.h"

namespace isoprobe::kernels {

/// Of the matrices that one forward pass multiplies by.
std::size_t weight_bytes(const ModelConfig& shape);

/// Every matmul of one forward pass, so that the weights come from memory, as in use.
struct MatmulTiming {
    int batch;
    double invariant_gflops;
    double peer_gflops;
    double weight_gb_per_s;  ///< of the invariant kernel
    std::string shape;       ///< as "6144x4096", if only the matmuls of one shape were timed
};

/// The whole forward pass, in tokens a second.
struct ModelTiming {
    std::string model;
    std::string workload;
    double invariant;
    double standard;
    double weight_gb_per_s;
};

struct BenchResult {
    std::string device;
    std::string peer;
    std::string matmul_shapes;
    double memory_gb_per_s = 0;
    std::vector<MatmulTiming> matmul;
    std::vector<ModelTiming> model;
    std::vector<std::string> skipped;
    std::optional<double> fma_gflops;  ///< a CPU's limit
};
using BenchProgress = std::function<void(const BenchResult&)>;

/// The peer is cuBLAS. Throws std::runtime_error if the GPU's results are wrong.
BenchResult run_gpu_bench(const BenchPlan& plan, const Gpu& gpu, const CpuOptions& host,
                          const BenchProgress& so_far = {});
/// The usual plan on "cpu" or "cuda"; "auto" takes the GPU if there is one, and else says that it skipped it.
BenchResult run_bench(const std::string& device, const CpuOptions& options, int repeats);

std::string format_bench(const BenchResult& result);

}  // namespace isoprobe::kernels
