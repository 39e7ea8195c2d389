// The kernels that work within one row, which is blockIdx.x.
#pragma once

#include "kernels/cuda/matmul.cuh"

namespace isoprobe::kernels::cuda {

__global__ void embed_kernel(BatchView batch, const Bf16* table, bool packed, Rows out) {
    const Token token = batch.tokens[blockIdx.x];
    for (int i = threadIdx.x; i < out.width; i += block_threads)
        out[blockIdx.x][i] =
            table[packed ? packed_index(token, i, out.width) : std::ptrdiff_t{token} * out.width + i];
}

__global__ void gather_kernel(BatchView batch, Rows in, Rows out) {
    for (int i = threadIdx.x; i < out.width; i += block_threads)
        out[blockIdx.x][i] = in[batch.logit_rows[blockIdx.x]][i];
}

/// blockIdx.y cuts the row.
__global__ void activate_kernel(Rows gate_up, Rows out) {
    const int i = blockIdx.y * block_threads + threadIdx.x;
    const Bf16* gate = gate_up[blockIdx.x];
    if (i < out.width)
        out[blockIdx.x][i] = to_bf16(gated_silu(to_float(gate[i]), to_float(gate[out.width + i])));
}

/// The whole block fetches a stretch of the row, and one thread for each lane adds its squares.
__global__ void rms_norm_kernel(Rows in, const Bf16* gain, float epsilon, Rows out) {
    constexpr int stretch = 4 * block_threads;
    __shared__ float fetched[stretch], squares[sum_lanes];
    const int thread = threadIdx.x;
    const Bf16* x = in[blockIdx.x];
    float sum = 0;
    for (int begin = 0; begin < in.width; begin += stretch) {
        const int count = min(stretch, in.width - begin);
        for (int i = thread; i < count; i += block_threads) fetched[i] = to_float(x[begin + i]);
        __syncthreads();
        if (thread < sum_lanes) {
            for (int i = thread; i < count; i += sum_lanes) sum = OneLane::fma(fetched[i], fetched[i], sum);
            squares[thread] = sum;
        }
        __syncthreads();
    }
    const float inverse = inverse_rms(fold_shared_lanes(squares), in.width, epsilon);
    for (int i = thread; i < in.width; i += block_threads)
        out[blockIdx.x][i] = to_bf16(normalised(to_float(x[i]), inverse, to_float(gain[i])));
}

struct Rotation {
    ModelConfig config;
    BatchView batch;
    CacheView cache;
    Rows qkv;
    Rows rope;
    const Bf16* bias;  ///< see HeadParameters
    const Bf16* gains;
};

/// blockIdx.y counts the query heads, then the key heads, then the value heads. A thread takes a RoPE pair.
__global__ void rotate_and_cache_kernel(Rotation job) {
    __shared__ float whole_head[largest_head];
    const int dim = job.config.head_dim;
    const int head = blockIdx.y;
    const int kv_head = head - job.config.heads;
    const bool is_value = kv_head >= job.config.kv_heads;
    const int position = job.batch.positions[blockIdx.x];
    const int at[2] = {static_cast<int>(threadIdx.x), static_cast<int>(threadIdx.x) + dim / 2};
    Bf16* row = job.qkv[blockIdx.x];

    float pair[2];
    for (int i = 0; i < 2; ++i) {
        pair[i] = to_float(row[head * dim + at[i]]);
        if (job.bias != nullptr) pair[i] = round_to_bf16(pair[i] + to_float(job.bias[head * dim + at[i]]));
        whole_head[at[i]] = pair[i];
    }
    if (job.gains != nullptr && !is_value) {
        __syncthreads();
        const float inverse = inverse_rms(sum_of_squares(whole_head, dim), dim, job.config.norm_epsilon);
        const Bf16* gain = job.gains + (kv_head < 0 ? 0 : dim);
        for (int i = 0; i < 2; ++i) pair[i] = normalised(pair[i], inverse, to_float(gain[at[i]]));
    }
    if (!is_value)
        rotate_pair(pair[0], pair[1], to_float(job.rope[position][at[0]]),
                    to_float(job.rope[position][at[1]]));

    const int page = job.batch.page_of(blockIdx.x, position);
    const int slot = position % page_tokens;
    for (int i = 0; i < 2; ++i) {
        const Bf16 value = row[head * dim + at[i]] = to_bf16(pair[i]);
        if (is_value) {
            job.cache.values(page, kv_head - job.config.kv_heads)[slot * dim + at[i]] = value;
        } else if (kv_head >= 0) {
            job.cache.keys(page, kv_head)[at[i] * page_tokens + slot] = value;
        }
    }
}

inline constexpr Token logit_not_finite = -1;

/// The likeliest token of each row, and the lowest id on a tie.
__global__ void greedy_kernel(const float* logits, int vocabulary, Token* chosen) {
    __shared__ float peaks[block_threads];
    __shared__ Token tokens[block_threads];
    const int thread = threadIdx.x;
    const float* row = logits + std::ptrdiff_t{vocabulary} * blockIdx.x;
    float peak = -INFINITY;
    Token best = vocabulary;
    bool finite = true;
    for (Token token = thread; token < vocabulary; token += block_threads) {
        finite &= fabsf(row[token]) < INFINITY;
        if (row[token] > peak) {
            peak = row[token];
            best = token;
        }
    }
    peaks[thread] = finite ? peak : INFINITY;
    tokens[thread] = finite ? best : logit_not_finite;
    for (int half = block_threads / 2; half > 0; half /= 2) {
        __syncthreads();
        const int other = thread + half;
        if (thread < half && (peaks[other] > peaks[thread] ||
                              (peaks[other] == peaks[thread] && tokens[other] < tokens[thread]))) {
            peaks[thread] = peaks[other];
            tokens[thread] = tokens[other];
        }
    }
    if (thread == 0) chosen[blockIdx.x] = tokens[0];
}

}  // namespace isoprobe::kernels::cuda
