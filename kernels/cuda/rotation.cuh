// RoPE, and the writing of keys and values to the cache.
#pragma once

#include "kernels/cuda/views.cuh"

namespace isoprobe::kernels::cuda {

/// A row of qkv has the query heads, then the key heads, then the value heads.
struct Rotation {
    int heads, kv_heads, head_dim;
    BatchView batch;
    CacheView cache;
    Rows qkv;
    Rows rope;
    const Bf16* bias;  ///< see HeadParameters

    __device__ bool is_value(int head) const { return head >= heads + kv_heads; }

    __device__ float biased(int column, float value) const {
        return bias == nullptr ? value : round_to_bf16(value + to_float(bias[column]));
    }

    /// `first` is dimension `i` of the head, and `second` its partner in the other half.
    __device__ void rotate_and_store(int row, int head, int i, float first, float second) const {
        const int position = batch.positions[row];
        const int half = head_dim / 2;
        if (!is_value(head))
            rotate_pair(first, second, to_float(rope[position][i]), to_float(rope[position][half + i]));
        Bf16* stored = qkv[row] + (head * head_dim + i);
        stored[0] = to_bf16(first);
        stored[half] = to_bf16(second);
        if (head < heads) return;
        const int page = batch.page_of(row, position);
        const int slot = position % page_tokens;
        Bf16* cached = is_value(head) ? cache.values(page, head - heads - kv_heads) + (slot * head_dim + i)
                                      : cache.keys(page, head - heads) + (i * page_tokens + slot);
        cached[0] = to_bf16(first);
        cached[is_value(head) ? half : half * page_tokens] = to_bf16(second);
    }
};

/// blockIdx.x is the row, and blockIdx.y the head. A thread takes a RoPE pair.
__global__ void rotate_and_cache_kernel(Rotation job, const Bf16* gains, float epsilon) {
    __shared__ float whole_head[largest_head];
    const int dim = job.head_dim;
    const int head = blockIdx.y;
    const int at[2] = {static_cast<int>(threadIdx.x), static_cast<int>(threadIdx.x) + dim / 2};
    float pair[2];
    for (int i = 0; i < 2; ++i) {
        const int column = head * dim + at[i];
        pair[i] = whole_head[at[i]] = job.biased(column, to_float(job.qkv[blockIdx.x][column]));
    }
    if (gains != nullptr && !job.is_value(head)) {
        __syncthreads();
        const float inverse = inverse_rms(sum_of_squares(whole_head, dim), dim, epsilon);
        const Bf16* gain = gains + (head < job.heads ? 0 : dim);
        for (int i = 0; i < 2; ++i) pair[i] = normalised(pair[i], inverse, to_float(gain[at[i]]));
    }
    job.rotate_and_store(blockIdx.x, head, at[0], pair[0], pair[1]);
}

}  // namespace isoprobe::kernels::cuda
