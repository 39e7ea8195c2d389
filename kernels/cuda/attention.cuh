// Paged attention in the same order as on a CPU. A block reduces a span of keys for one head of one
// row: a thread for each key while it scores, then a thread for each dimension while it mixes the values.
#pragma once

#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/views.cuh"
#include "kernels/model/attention.h"

namespace isoprobe::kernels::cuda {

static_assert(attention_span == block_threads && largest_head <= block_threads);

/// A partial of one dimension: its weighted value, the peak score and the total weight.
struct Partial {
    float values[3];
};

/// With one wanted split, the spans are the invariant ones.
ISOPROBE_INLINE int span_of(int keys, int wanted_splits) {
    const int span = span_for_load(keys, wanted_splits);
    return span < attention_span ? span : attention_span;
}

/// blockIdx.x is the row, and blockIdx.y the head.
struct Attention {
    ModelConfig config;
    BatchView batch;
    CacheView cache;
    Rows qkv;
    Rows out;
    int wanted_splits;
    Partial* partials;  ///< [span][row][head][dimension], where spans run in blocks of their own

    __device__ int keys() const { return batch.positions[blockIdx.x] + 1; }
    __device__ int span() const { return span_of(keys(), wanted_splits); }
    __device__ int kv_head() const { return blockIdx.y / (config.heads / config.kv_heads); }
    __device__ bool has_dimension() const { return static_cast<int>(threadIdx.x) < config.head_dim; }
    __device__ int column() const { return blockIdx.y * config.head_dim + threadIdx.x; }
    __device__ Partial& stored(std::ptrdiff_t span_index) const {
        return partials[(span_index * gridDim.x + blockIdx.x) * out.width + column()];
    }
};

__device__ inline float score_key(const Attention& job, const float* query, int position) {
    const Bf16* key =
        job.cache.keys(job.batch.page_of(blockIdx.x, position), job.kv_head()) + position % page_tokens;
    float dot = 0;
#pragma unroll 16
    for (int i = 0; i < job.config.head_dim; ++i, key += page_tokens)
        dot = OneLane::fma(query[i], to_float(*key), dot);
    return dot * attention_scale(job.config.head_dim);
}

__device__ inline float mix_values(const Attention& job, const float* weights, int begin, int end) {
    float sum = 0;
    for (int first = begin; first < end; first += page_tokens, weights += page_tokens) {
        const Bf16* value =
            job.cache.values(job.batch.page_of(blockIdx.x, first), job.kv_head()) + threadIdx.x;
#pragma unroll
        for (int slot = 0; slot < page_tokens; ++slot, value += job.config.head_dim) {
            if (first + slot < end) sum = OneLane::fma(weights[slot], to_float(*value), sum);
        }
    }
    return sum;
}

/// The whole block calls this together.
__device__ inline Partial attend_span(const Attention& job, int span_index) {
    __shared__ float query[largest_head], scores[block_threads], peaks[sum_lanes], totals[sum_lanes];
    const int thread = threadIdx.x;
    const int begin = span_index * job.span();
    const int end = min(job.keys(), begin + job.span());
    if (job.has_dimension()) query[thread] = to_float(job.qkv[blockIdx.x][job.column()]);
    __syncthreads();
    scores[thread] = begin + thread < end ? score_key(job, query, begin + thread) : -INFINITY;
    __syncthreads();
    if (thread < sum_lanes) {
        float highest = -INFINITY;
        for (int key = thread; key < block_threads; key += sum_lanes) highest = fmaxf(highest, scores[key]);
        peaks[thread] = highest;
    }
    __syncthreads();
    float peak = -INFINITY;
    for (const float each : peaks) peak = fmaxf(peak, each);
    scores[thread] = exponential(scores[thread] - peak);
    __syncthreads();
    if (thread < sum_lanes) {
        float total = 0;
        for (int key = thread; key < block_threads; key += sum_lanes) total += scores[key];
        totals[thread] = total;
    }
    const float value = job.has_dimension() ? mix_values(job, scores, begin, end) : 0;
    __syncthreads();
    return {{value, peak, fold_shared_lanes(totals)}};
}

/// Each span in a block of its own, by blockIdx.z.
__global__ void __launch_bounds__(block_threads) store_spans_kernel(Attention job) {
    if (static_cast<int>(blockIdx.z) * job.span() >= job.keys()) return;
    const Partial partial = attend_span(job, blockIdx.z);
    if (job.has_dimension()) job.stored(blockIdx.z) = partial;
}

/// Merges the spans in order. It computes them itself unless they are `Stored`.
template <bool Stored>
__global__ void __launch_bounds__(block_threads) merge_spans_kernel(Attention job) {
    Partial merged{};
    for (int index = 0; index * job.span() < job.keys(); ++index) {
        const Partial next = Stored ? job.stored(index) : attend_span(job, index);
        if (index == 0) {
            merged = next;
        } else {
            merge_partial(merged.values, next.values, 1);
        }
    }
    float result = 0;
    finish_partial(merged.values, 1, &result);
    if (job.has_dimension()) job.out[blockIdx.x][job.column()] = to_bf16(result);
}

}  // namespace isoprobe::kernels::cuda
