// The invariant matmul for many rows. A block has 128 outputs of up to 128 tokens, and pipelines both
// operands through shared memory. It walks the runs in turn. Where that would leave multiprocessors idle,
// each run gets a block of its own, and a second kernel adds them in the same order.
#pragma once

#include "kernels/cuda/matmul_job.cuh"
#include "kernels/cuda/pipeline.cuh"

namespace isoprobe::kernels::cuda {

inline constexpr int block_pairs = block_outputs / 2;

/// A warp has `OutputTiles` tiles of outputs for 32 tokens. Sizes in shared memory count 16-byte pieces.
template <int OutputTiles>
struct MatmulBlock {
    static constexpr int token_tiles = 4;
    static constexpr int warp_tokens = token_tiles * tile_tokens;
    static constexpr int warps_across = block_outputs / tile_outputs / OutputTiles;
    static constexpr int tokens = block_threads / warp_threads / warps_across * warp_tokens;
    static constexpr int slice_steps = 4;
    static constexpr int row_pieces = 2 * slice_steps;
    static constexpr int weight_pieces = block_outputs / tile_outputs * slice_steps * warp_threads;
    static constexpr int buffer_size = weight_pieces + tokens * row_pieces;
    static constexpr int buffers = OutputTiles == 4 ? 3 : 4;
    static constexpr std::size_t shared_bytes = sizeof(uint4) * buffers * buffer_size;
    static constexpr int padded_pairs = block_pairs + 4;
    static_assert(shared_bytes <= most_shared_bytes &&
                  sizeof(float2) * tokens * padded_pairs <= shared_bytes);

    using Sums = float[OutputTiles][token_tiles][4];

    /// The eight rows that one matrix is loaded from then lie in different banks.
    __device__ static int piece_of(int token, int piece) {
        return weight_pieces + token * row_pieces + (piece ^ token % 8);
    }

    __device__ explicit MatmulBlock(const Matmul& matmul) : job(matmul) {
        // Blocks that read the same weights are neighbours, so they find them in the cache.
        const int token_groups = divide_up(job.rows, tokens);
        first_token = blockIdx.x % token_groups * tokens;
        first_tile = blockIdx.x / token_groups * (block_outputs / tile_outputs);
    }

    /// Tokens past the last row repeat it, and are not stored.
    __device__ void fetch(int first_step, int steps, uint4* buffer) const {
        const uint4* weights =
            job.packed + (std::ptrdiff_t{first_tile + warp} * job.steps() + first_step) * warp_threads + lane;
#pragma unroll
        for (int step = 0; step < slice_steps; ++step) {
            if (step < steps)
                start_copy(buffer + ((warp * slice_steps + step) * warp_threads + lane),
                           weights + std::ptrdiff_t{step} * warp_threads);
        }
        const int piece = threadIdx.x % row_pieces;
#pragma unroll
        for (int turn = 0; turn < tokens * row_pieces / block_threads; ++turn) {
            const int token = (turn * block_threads + threadIdx.x) / row_pieces;
            const Bf16* row =
                job.in[min(first_token + token, job.rows - 1)] + std::ptrdiff_t{first_step} * mma_inputs;
            if (piece < 2 * steps)
                start_copy(buffer + piece_of(token, piece), reinterpret_cast<const uint4*>(row) + piece);
        }
    }

    __device__ __forceinline__ void take_step(int step, const uint4* buffer, Sums& sums) const {
        uint4 two_tiles[token_tiles / 2];
#pragma unroll
        for (int t = 0; t < token_tiles / 2; ++t) {
            const int token = own_first_token() + (2 * t + lane / 16) * tile_tokens + lane % 8;
            two_tiles[t] = load_four_matrices(buffer + piece_of(token, 2 * step + lane / 8 % 2));
        }
#pragma unroll
        for (int o = 0; o < OutputTiles; ++o) {
            const uint4 weights = buffer[((own_first_tile() + o) * slice_steps + step) * warp_threads + lane];
#pragma unroll
            for (int t = 0; t < token_tiles / 2; ++t) {
                mma_m16n8k16(sums[o][2 * t], weights, two_tiles[t].x, two_tiles[t].y);
                mma_m16n8k16(sums[o][2 * t + 1], weights, two_tiles[t].z, two_tiles[t].w);
            }
        }
    }

    __device__ __forceinline__ void take_steps(int steps, const uint4* buffer, Sums& sums) const {
        if (first_token + own_first_token() >= job.rows) return;
        if (steps == slice_steps) {
#pragma unroll
            for (int step = 0; step < slice_steps; ++step) take_step(step, buffer, sums);
        } else {
#pragma unroll 1
            for (int step = 0; step < steps; ++step) take_step(step, buffer, sums);
        }
    }

    /// Adds these runs to `totals`, in order. No slice crosses the end of a run.
    __device__ __forceinline__ void add_runs(int first_run, int runs, Sums& totals) const {
        const int run_steps = job.run_steps();
        const int run_slices = divide_up(run_steps, slice_steps);
        const auto steps_from = [&](int run, int slice) {
            return min(slice_steps, min(run_steps, job.steps() - run * run_steps) - slice * slice_steps);
        };
        // Counting is cheaper than dividing.
        int fetched_run = first_run, fetched_slice = 0, run = first_run, slice = 0;
        Sums sums = {};
        run_pipeline<buffers>(
            runs * run_slices, block_memory(), buffer_size,
            [&](int /*index*/, uint4* buffer) {
                fetch(fetched_run * run_steps + fetched_slice * slice_steps,
                      steps_from(fetched_run, fetched_slice), buffer);
                if (++fetched_slice < run_slices) return;
                fetched_slice = 0;
                ++fetched_run;
            },
            [&](int /*index*/, const uint4* buffer) {
                take_steps(steps_from(run, slice), buffer, sums);
                if (++slice < run_slices) return;
                slice = 0;
                ++run;
#pragma unroll
                for (int i = 0; i < OutputTiles * token_tiles * 4; ++i) {
                    float& sum = sums[i / 16][i / 4 % 4][i % 4];
                    totals[i / 16][i / 4 % 4][i % 4] += sum;
                    sum = 0;
                }
            });
    }

    /// Calls `take(token, pair, sums)`. The sums pass through shared memory, so that neighbouring threads
    /// write neighbouring outputs.
    template <class Take>
    __device__ __forceinline__ void hand_over(const Sums& totals, Take take) const {
        auto* pairs = reinterpret_cast<float2*>(block_memory());
#pragma unroll
        for (int i = 0; i < OutputTiles * token_tiles * 2; ++i) {
            const float(&sums)[4] = totals[i / 8][i / 2 % 4];
            const int token = own_first_token() + i / 2 % 4 * tile_tokens + token_in_tile(lane, i % 2);
            pairs[token * padded_pairs + (own_first_tile() + i / 8) * tile_pairs + lane / 4] = {
                sums[i % 2], sums[i % 2 + 2]};
        }
        __syncthreads();
        const int pair = threadIdx.x % block_pairs;
        const int count = min(tokens, job.rows - first_token);
#pragma unroll 2
        for (int token = threadIdx.x / block_pairs; token < count; token += block_threads / block_pairs)
            take(first_token + token, first_tile * tile_pairs + pair, pairs[token * padded_pairs + pair]);
    }

    __device__ int own_first_tile() const {
        return warp % warps_across * OutputTiles;
    }
    __device__ int own_first_token() const {
        return warp / warps_across * warp_tokens;
    }

    const Matmul& job;
    int warp = threadIdx.x / warp_threads, lane = threadIdx.x % warp_threads;
    int first_token, first_tile;
};

/// The sums of single runs, as [run][token][pair].
struct StoredRuns {
    float2* sums;  ///< null if each block takes all runs
    int runs, rows, pairs;

    __device__ float2& at(int run, int token, int pair) const {
        return sums[(run * rows + token) * pairs + pair];
    }
};

template <int OutputTiles>
__global__ void __launch_bounds__(block_threads, 1) tiled_matmul_kernel(Matmul job, StoredRuns stored) {
    const MatmulBlock<OutputTiles> block(job);
    typename MatmulBlock<OutputTiles>::Sums totals = {};
    block.add_runs(blockIdx.y, stored.sums == nullptr ? stored.runs : 1, totals);
    block.hand_over(totals, [&](int token, int pair, float2 sums) {
        stored.sums == nullptr ? job.finish_pair(token, pair, sums.x, sums.y)
                               : void(stored.at(blockIdx.y, token, pair) = sums);
    });
}

/// blockIdx.y is the token.
__global__ void add_runs_kernel(Matmul job, StoredRuns stored) {
    const int pair = blockIdx.x * block_threads + threadIdx.x;
    if (pair >= stored.pairs) return;
    float first = 0, second = 0;
#pragma unroll
    for (int run = 0; run < most_runs; ++run) {
        const float2 sums = run < stored.runs ? stored.at(run, blockIdx.y, pair) : float2{};
        first += sums.x;
        second += sums.y;
    }
    job.finish_pair(blockIdx.y, pair, first, second);
}

template <int OutputTiles>
void launch_matmul_blocks(const Matmul& job, const Workspace& workspace) {
    using Block = MatmulBlock<OutputTiles>;
    const int across = divide_up(job.outputs, block_outputs);
    const int blocks = across * divide_up(job.rows, Block::tokens);
    StoredRuns stored{nullptr, divide_up(job.in.width, run_length(job.in.width)), job.rows,
                      across * block_pairs};
    const bool splits = 2 * blocks <= workspace.multiprocessors &&
                        workspace.holds(sizeof(float2) * stored.runs * stored.rows * stored.pairs);
    if (splits) stored.sums = workspace.memory.as<float2>();
    launch_with_memory<tiled_matmul_kernel<OutputTiles>>(dim3(blocks, splits ? stored.runs : 1),
                                                         Block::shared_bytes, job, stored);
    if (splits)
        launch(add_runs_kernel, dim3(divide_up(stored.pairs, block_threads), job.rows), block_threads, job,
               stored);
}

inline void launch_tiled_matmul(const Matmul& job, const Workspace& workspace) {
    if (job.rows <= MatmulBlock<1>::tokens) return launch_matmul_blocks<1>(job, workspace);
    if (job.rows <= MatmulBlock<2>::tokens) return launch_matmul_blocks<2>(job, workspace);
    launch_matmul_blocks<4>(job, workspace);
}

}  // namespace isoprobe::kernels::cuda
