// The kernels that work within one row, which is blockIdx.x.
#pragma once

#include "kernels/cuda/packed_matrix.cuh"
#include "kernels/cuda/views.cuh"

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
#pragma unroll 8
            for (int i = thread; i < count; i += sum_lanes) sum = OneLane::fma(fetched[i], fetched[i], sum);
            squares[thread] = sum;
        }
        __syncthreads();
    }
    const float inverse = inverse_rms(fold_shared_lanes(squares), in.width, epsilon);
    for (int i = thread; i < in.width; i += block_threads)
        out[blockIdx.x][i] = to_bf16(normalised(to_float(x[i]), inverse, to_float(gain[i])));
}

}  // namespace isoprobe::kernels::cuda
