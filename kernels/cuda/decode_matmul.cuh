// The invariant matmul for a few rows, where only the reading of the weights counts. A block has one tile of
// outputs, and each of its warps takes one run of the inputs. The runs meet in shared memory.
#pragma once

#include "kernels/cuda/instructions.cuh"
#include "kernels/cuda/matmul_job.cuh"

namespace isoprobe::kernels::cuda {

static_assert(most_runs * warp_threads == block_threads);

inline constexpr int most_decode_rows = 2 * tile_tokens;
inline constexpr int weight_loads_in_flight = 8;

/// An RMSNorm of the input, which every block computes for itself.
struct FusedNorm {
    static constexpr int most_values = 8192;
    static constexpr int row_padding = 8;  // spreads the rows over the banks

    static bool fits(int rows, int width) { return rows <= tile_tokens && rows * width <= most_values; }

    const Bf16* gain;
    float epsilon;
};

__device__ inline Rows normalise_in_shared_memory(Rows in, int rows, FusedNorm norm) {
    constexpr int per_load = sizeof(uint4) / sizeof(Bf16);
    __shared__ uint4 memory[(FusedNorm::most_values + tile_tokens * FusedNorm::row_padding) / per_load];
    __shared__ float squares[tile_tokens][sum_lanes];
    const Rows out{reinterpret_cast<Bf16*>(memory), in.width + FusedNorm::row_padding};
    const int thread = threadIdx.x;
    for (int i = thread * per_load; i < rows * in.width; i += block_threads * per_load)
        *reinterpret_cast<uint4*>(out[i / in.width] + i % in.width) =
            *reinterpret_cast<const uint4*>(in.values + i);
    __syncthreads();
    if (const int row = thread / sum_lanes; row < rows) {
        float sum = 0;
#pragma unroll 8
        for (int i = thread % sum_lanes; i < in.width; i += sum_lanes)
            sum = OneLane::fma(to_float(out[row][i]), to_float(out[row][i]), sum);
        squares[row][thread % sum_lanes] = sum;
    }
    __syncthreads();
    for (int row = 0; row < rows; ++row) {
        const float inverse = inverse_rms(fold_shared_lanes(squares[row]), in.width, norm.epsilon);
#pragma unroll 4
        for (int i = thread; i < in.width; i += block_threads)
            out[row][i] = to_bf16(normalised(to_float(out[row][i]), inverse, to_float(norm.gain[i])));
    }
    __syncthreads();
    return out;
}

/// This warp's run. Tokens past the last row repeat it, and are not stored.
template <int TokenTiles>
__device__ __forceinline__ void sum_run(const Matmul& job, Rows in, float (&sums)[TokenTiles][4]) {
    const int lane = threadIdx.x % warp_threads;
    const int begin = threadIdx.x / warp_threads * job.run_steps();
    const std::uint32_t* pairs[TokenTiles];
#pragma unroll
    for (int t = 0; t < TokenTiles; ++t) {
        const Bf16* row = in[min(t * tile_tokens + lane / 4, job.rows - 1)];
        pairs[t] =
            reinterpret_cast<const std::uint32_t*>(row + std::ptrdiff_t{begin} * mma_inputs) + lane % 4;
    }
    const uint4* weights =
        job.packed + (std::ptrdiff_t{blockIdx.x} * job.steps() + begin) * warp_threads + lane;
    const auto take_steps = [&]<int Count>(std::integral_constant<int, Count>) {
        uint4 fragments[Count];
#pragma unroll
        for (int step = 0; step < Count; ++step, weights += warp_threads) fragments[step] = __ldcs(weights);
#pragma unroll
        for (int step = 0; step < Count; ++step) {
#pragma unroll
            for (int t = 0; t < TokenTiles; pairs[t++] += mma_inputs / 2)
                mma_m16n8k16(sums[t], fragments[step], pairs[t][0], pairs[t][4]);
        }
    };
    int left = min(job.run_steps(), job.steps() - begin);
#pragma unroll 1
    for (; left >= weight_loads_in_flight; left -= weight_loads_in_flight)
        take_steps(std::integral_constant<int, weight_loads_in_flight>());
    if (left >= 4) take_steps(std::integral_constant<int, 4>());
#pragma unroll 1
    for (left = left >= 4 ? left - 4 : left; left > 0; --left) take_steps(std::integral_constant<int, 1>());
}

/// Without the second bound the assembler saves registers by waiting for each load before the next.
template <int TokenTiles, bool Normalises>
__global__ void __launch_bounds__(block_threads, 1) decode_matmul_kernel(Matmul job, FusedNorm norm) {
    constexpr int tokens = TokenTiles * tile_tokens;
    float sums[TokenTiles][4] = {};
    if constexpr (Normalises) {
        sum_run(job, normalise_in_shared_memory(job.in, job.rows, norm), sums);
    } else {
        sum_run(job, job.in, sums);
    }

    __shared__ float runs[most_runs][tokens][tile_outputs + 4];  // the padding spreads the stores over banks
    const int warp = threadIdx.x / warp_threads;
    const int lane = threadIdx.x % warp_threads;
#pragma unroll
    for (int i = 0; i < 4 * TokenTiles; ++i)
        runs[warp][i / 4 * tile_tokens + token_in_tile(lane, i % 2)][lane / 4 + i % 4 / 2 * tile_pairs] =
            sums[i / 4][i % 4];
    __syncthreads();
    const int token = threadIdx.x / tile_pairs;
    const int pair = threadIdx.x % tile_pairs;
    if (token >= tokens) return;
    float first = 0, second = 0;
    for (const auto& run : runs) {
        first += run[token][pair];
        second += run[token][pair + tile_pairs];
    }
    job.finish_pair(token, blockIdx.x * tile_pairs + pair, first, second);
}

/// For at most `most_decode_rows`. `norm` has no gain, or it fits.
inline void launch_decode_matmul(const Matmul& job, FusedNorm norm) {
    auto* kernel = job.rows <= tile_tokens ? decode_matmul_kernel<1, false> : decode_matmul_kernel<2, false>;
    launch(norm.gain != nullptr ? decode_matmul_kernel<1, true> : kernel,
           divide_up(job.outputs, tile_outputs), block_threads, job, norm);
}

}  // namespace isoprobe::kernels::cuda
