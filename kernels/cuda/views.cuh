// Device memory as kernels see it.
#pragma once

#include <cuda_runtime.h>

#include "kernels/model/backend.h"

namespace isoprobe::kernels::cuda {

/// Rows of bf16 values.
struct Rows {
    Bf16* values;
    int width;

    __device__ Bf16* operator[](int row) const { return values + std::ptrdiff_t{row} * width; }
};

/// The arrays of a Batch.
struct BatchView {
    const Token* tokens;
    const std::int32_t* positions;
    const std::int32_t* page_table_starts;
    const std::int32_t* pages;
    const std::int32_t* logit_rows;

    __device__ int page_of(int row, int position) const {
        return pages[page_table_starts[row] + position / page_tokens];
    }
};

/// One layer of a KvCache.
struct CacheView {
    Bf16* layer;
    std::ptrdiff_t page_size;
    std::ptrdiff_t block_size;

    __device__ Bf16* keys(int page, int head) const {
        return layer + page * page_size + 2 * block_size * head;
    }
    __device__ Bf16* values(int page, int head) const { return keys(page, head) + block_size; }
};

/// `fold_lanes` of lanes that the whole block reads.
__device__ inline float fold_shared_lanes(const float* shared) {
    float lanes[sum_lanes];
    for (int lane = 0; lane < sum_lanes; ++lane) lanes[lane] = shared[lane];
    return fold_lanes(lanes);
}

}  // namespace isoprobe::kernels::cuda
