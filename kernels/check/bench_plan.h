// What the benchmark times.
#pragma once

#include "kernels/check/timing.h"
#include "kernels/check/workload.h"

namespace isoprobe::kernels {

struct NamedShape {
    const char* name;
    ModelConfig shape;
};

/// One pass, in which each sequence has pages of its own and gets `tokens` more after `position`.
struct Workload {
    int sequences, position, tokens;

    int pages_each() const { return divide_up(position + tokens, page_tokens); }
    Batch batch(int vocabulary, int first_page = 0) const;
};

struct BenchPlan {
    NamedShape matmuls{"SmolLM2-135M", smollm2_shape};
    std::vector<int> batches{1, 8, 32, 128};  ///< rising
    std::vector<NamedShape> models{matmuls};
    std::vector<int> decode_batches{1, 16};  ///< rising
    std::vector<int> contexts{128};          ///< rising
    bool is_detailed = false;  ///< each matmul shape is also timed alone, and decoding also with sampling
    int repeats = 7;  ///< each figure is the median of this many timings, taken in turn with its peer's
    WarmUp warm_up = WarmUp::BeforeEachTiming;

    /// For each context, the last chunk of a prompt, and then the decode batches whose cache is not too
    /// large.
    std::vector<Workload> workloads() const;
    Capacity capacity() const;
    /// After these, any workload finds keys and values in its pages.
    std::vector<Batch> batches_that_fill_the_cache() const;
};

/// Needs about 50 GB on the GPU; a model that does not fit is skipped.
BenchPlan gpu_bench_plan();

}  // namespace isoprobe::kernels
