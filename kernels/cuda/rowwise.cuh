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

struct AnyRows {
    void* values;
    Precision precision;

    __device__ float at(std::ptrdiff_t index) const {
        return precision == Precision::Float32 ? static_cast<float*>(values)[index]
                                               : to_float(static_cast<Bf16*>(values)[index]);
    }
};

/// blockIdx.y cuts the row.
__global__ void scale_kernel(AnyRows in, float factor, Write write, AnyRows out, int width) {
    const int i = blockIdx.y * block_threads + threadIdx.x;
    if (i >= width) return;
    const std::ptrdiff_t index = std::ptrdiff_t{blockIdx.x} * width + i;
    const float value = projected(in.at(index) * factor, out.at(index), out.precision, write);
    out.precision == Precision::Float32 ? void(static_cast<float*>(out.values)[index] = value)
                                        : void(static_cast<Bf16*>(out.values)[index] = to_bf16(value));
}

__global__ void gather_routed_kernel(const RoutedRow* routed, Rows in, Rows out) {
    for (int i = threadIdx.x; i < out.width; i += block_threads)
        out[blockIdx.x][i] = in[routed[blockIdx.x].row][i];
}

__global__ void add_routed_kernel(const RoutedRow* routed, Rows in, float* sums) {
    const RoutedRow own = routed[blockIdx.x];
    sums += std::ptrdiff_t{own.row} * in.width;
    for (int i = threadIdx.x; i < in.width; i += block_threads)
        sums[i] = (own.is_first ? 0 : sums[i]) + own.weight * to_float(in[blockIdx.x][i]);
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
