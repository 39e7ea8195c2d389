// The invariant matmul. Each warp of a block takes one run of the inputs, as a chain of m16n8k16 steps with
// the weights as the 16-row operand and the tokens as the 8-column one. The runs meet in shared memory and
// are added in order. Only the number of tiles in a block follows the batch.
#pragma once

#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/views.cuh"
#include "kernels/replay/tensor_core.h"

namespace isoprobe::kernels::cuda {

inline constexpr int warp_threads = 32;
inline constexpr int tile_outputs = 16;
inline constexpr int tile_tokens = 8;
/// A packed matrix is padded with zeros to a multiple of this many outputs.
inline constexpr int widest_block = 4 * tile_outputs;
static_assert(most_runs * warp_threads == block_threads);

/// Where a weight lies in a packed matrix. Each 16 × 16 tile is in the order of mma's registers, so a thread
/// reads its share with one 16-byte load.
ISOPROBE_INLINE std::ptrdiff_t packed_index(int output, int input, int inputs) {
    const std::ptrdiff_t tile =
        std::ptrdiff_t{output / tile_outputs} * (inputs / mma_inputs) + input / mma_inputs;
    const int lane = output % 8 * 4 + input % 8 / 2;
    const int word = output % tile_outputs / 8 + input % mma_inputs / 8 * 2;
    return ((tile * warp_threads + lane) * 4 + word) * 2 + input % 2;
}

inline std::vector<Bf16> pack(std::span<const Bf16> weights, int outputs, int inputs) {
    std::vector<Bf16> packed(std::size_t{widest_block} * divide_up(outputs, widest_block) * inputs);
    const Bf16* next = weights.data();
    for (int output = 0; output < outputs; ++output) {
        for (int input = 0; input < inputs; ++input) packed[packed_index(output, input, inputs)] = *next++;
    }
    return packed;
}

#ifdef __CUDACC__  // the emulator in the tests brings its own
__device__ inline void mma_m16n8k16(float (&sums)[4], uint4 a, std::uint32_t b_low, std::uint32_t b_high) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b_low), "r"(b_high));
}
#endif

struct Matmul {
    Rows in;
    int rows;
    const uint4* packed;
    int outputs;
    void* out;
    Precision precision;
    Write write;

    __device__ void store(int token, int output, float sum) const {
        if (token >= rows || output >= outputs) return;
        const std::ptrdiff_t index = std::ptrdiff_t{token} * outputs + output;
        if (precision == Precision::Float32) {
            static_cast<float*>(out)[index] = sum;
            return;
        }
        Bf16& value = static_cast<Bf16*>(out)[index];
        value =
            to_bf16(projected(sum, write == Write::AddToResidual ? to_float(value) : 0, precision, write));
    }
};

/// This warp's run. Tokens past the last row repeat it, and are not stored.
template <int OutputTiles, int TokenTiles>
__device__ void sum_run(const Matmul& job, int first_tile, int first_token,
                        float (&sums)[OutputTiles][TokenTiles][4]) {
    const int lane = threadIdx.x % warp_threads;
    const std::uint32_t* pairs[TokenTiles];
#pragma unroll
    for (int t = 0; t < TokenTiles; ++t) {
        const int token = min(first_token + t * tile_tokens + lane / 4, job.rows - 1);
        pairs[t] = reinterpret_cast<const std::uint32_t*>(job.in[token]) + lane % 4;
    }
    const int steps = job.in.width / mma_inputs;
    const int run_steps = run_length(job.in.width) / mma_inputs;
    const int begin = threadIdx.x / warp_threads * run_steps;
    const int end = min(steps, begin + run_steps);
    const uint4* weights = job.packed + std::ptrdiff_t{first_tile} * steps * warp_threads + lane;
#pragma unroll(OutputTiles == 1 ? 8 : 2)
    for (std::ptrdiff_t step = begin; step < end; ++step) {
#pragma unroll
        for (std::ptrdiff_t o = 0; o < OutputTiles; ++o) {
            const uint4 fragment = __ldg(weights + (o * steps + step) * warp_threads);
#pragma unroll
            for (int t = 0; t < TokenTiles; ++t)
                mma_m16n8k16(sums[o][t], fragment, __ldg(pairs[t] + 8 * step),
                             __ldg(pairs[t] + 8 * step + 4));
        }
    }
}

template <int OutputTiles, int TokenTiles>
__global__ void __launch_bounds__(block_threads) matmul_kernel(Matmul job) {
    constexpr int tokens = TokenTiles * tile_tokens;
    // Blocks that read the same weights are neighbours, so they find them in the cache.
    const int token_groups = divide_up(job.rows, tokens);
    const int first_token = blockIdx.x % token_groups * tokens;
    const int first_tile = blockIdx.x / token_groups * OutputTiles;
    float sums[OutputTiles][TokenTiles][4] = {};
    sum_run(job, first_tile, first_token, sums);

    __shared__ float runs[most_runs][tokens][tile_outputs + 4];  // the padding spreads the stores over banks
    const int warp = threadIdx.x / warp_threads;
    const int lane = threadIdx.x % warp_threads;
#pragma unroll
    for (int o = 0; o < OutputTiles; ++o) {
#pragma unroll
        for (int i = 0; i < 4 * TokenTiles; ++i)
            runs[warp][i / 4 * tile_tokens + lane % 4 * 2 + i % 2][lane / 4 + i % 4 / 2 * 8] =
                sums[o][i / 4][i % 4];
        __syncthreads();
        for (int i = threadIdx.x; i < tokens * tile_outputs; i += block_threads) {
            float total = 0;
            for (int run = 0; run < most_runs; ++run) total += runs[run][i / tile_outputs][i % tile_outputs];
            job.store(first_token + i / tile_outputs, (first_tile + o) * tile_outputs + i % tile_outputs,
                      total);
        }
        __syncthreads();
    }
}

template <int OutputTiles, int TokenTiles>
void launch_tiles(const Matmul& job) {
    static_assert(widest_block % (OutputTiles * tile_outputs) == 0);
    const int blocks =
        divide_up(job.outputs, OutputTiles * tile_outputs) * divide_up(job.rows, TokenTiles * tile_tokens);
    launch(matmul_kernel<OutputTiles, TokenTiles>, blocks, block_threads, job);
}

inline void launch_matmul(const Matmul& job) {
    if (job.rows <= 8) return launch_tiles<1, 1>(job);
    if (job.rows <= 16) return launch_tiles<1, 2>(job);
    if (job.rows <= 64) return launch_tiles<2, 4>(job);
    launch_tiles<4, 8>(job);
}

}  // namespace isoprobe::kernels::cuda
