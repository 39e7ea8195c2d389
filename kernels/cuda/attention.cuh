// Paged attention in the same order as on a CPU. A block takes several queries that share their keys and
// values: the heads of a group, and in prefill those of neighbouring rows. It reads each span once for all of
// them, through shared memory.
#pragma once

#include "kernels/cuda/pipeline.cuh"
#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/views.cuh"
#include "kernels/model/attention.h"

namespace isoprobe::kernels::cuda {

static_assert(attention_span == block_threads && largest_head <= block_threads);

/// Consecutive queries of one sequence. Query q is the head `q % group` of its group, in the row `q / group`.
struct QueryTile {
    std::int32_t first, count;
};

/// With one wanted split, the spans are the invariant ones.
ISOPROBE_INLINE int span_of(int keys, int wanted_splits) {
    const int span = span_for_load(keys, wanted_splits);
    return span < attention_span ? span : attention_span;
}

/// blockIdx.y is the key head.
struct Attention {
    int group, head_dim;
    float scale;
    BatchView batch;
    CacheView cache;
    Rows qkv;
    Rows out;
    const QueryTile* tiles;
    int tile_size = 0, tile_count = 0;
    int wanted_splits = 1;
    float* partials = nullptr;  ///< [span][key head][tile][query], where spans run in blocks of their own

    __device__ int keys_of(int query) const { return batch.positions[query / group] + 1; }
    __device__ int keys_of(QueryTile tile) const { return keys_of(tile.first + tile.count - 1); }
    __device__ Bf16* head_in(Rows rows, int query) const {
        return rows[query / group] + std::size_t{blockIdx.y * group + query % group} * head_dim;
    }
    __device__ float* partial(int span, int tile, int place) const {
        return partials +
               std::size_t{((span * gridDim.y + blockIdx.y) * tile_count + tile) * tile_size + place} *
                   partial_size(head_dim);
    }
};

/// A thread has four queries, and `Width` keys while it scores or `Width` dimensions while it mixes values.
inline constexpr int thread_queries = 4;

template <int Width>
struct alignas(Width * sizeof(Bf16)) Bf16Pairs {
    std::uint32_t words[Width / 2];

    __device__ float operator[](int i) const {
        return OneLane::floats(i % 2 == 0 ? words[i / 2] << 16U : words[i / 2] & 0xffff0000U);
    }
};

struct alignas(16) PerQuery {
    float of[thread_queries];
};

/// blockIdx.x is the tile. Sizes in shared memory count 16-byte pieces.
template <int Width>
struct AttentionBlock {
    static constexpr int queries = thread_queries * Width;
    static constexpr int slice_dims = 32;
    static constexpr int piece_values = sizeof(uint4) / sizeof(Bf16);
    static constexpr int buffer_size = slice_dims * attention_span / piece_values;
    static constexpr int buffers = Width == 2 ? 4 : 2;

    struct Memory {
        uint4 slices[buffers * buffer_size];
        float weights[attention_span][queries];  ///< first the scores
        float lanes[sum_lanes][queries];
        float peaks[queries];
        int pages[attention_span / page_tokens];
        float query[largest_head][queries];  ///< only `head_dim` of them have room
    };
    static_assert(sizeof(Memory) <= most_shared_bytes);
    static std::size_t shared_bytes(int head_dim) {
        return sizeof(Memory) - sizeof(float) * queries * (largest_head - head_dim);
    }

    /// For each of the thread's queries, as `merge_partial` takes it.
    using Partials = float[thread_queries][Width + 2];

    __device__ explicit AttentionBlock(const Attention& attention) : job(attention) {}

    __device__ void load_queries() const {
        for (int i = thread; i < queries * job.head_dim; i += block_threads)
            memory.query[i / queries][i % queries] =
                i % queries < tile.count
                    ? to_float(job.head_in(job.qkv, tile.first + i % queries)[i / queries])
                    : 0;
    }

    /// How many of the span's keys the query sees; 0 or less for none.
    __device__ int seen_by(int place) const {
        return min(span, job.keys_of(tile.first + min(place, tile.count - 1)) - begin);
    }

    /// As [dimension][position].
    __device__ void fetch_keys(int slice, uint4* buffer) const {
        constexpr int page_pieces = slice_dims * page_tokens / piece_values;
        for (int i = thread; i < divide_up(length, page_tokens) * page_pieces; i += block_threads) {
            const int page = i / page_pieces, piece = i % page_pieces;
            const auto* keys = reinterpret_cast<const uint4*>(job.cache.keys(memory.pages[page], blockIdx.y));
            start_copy(buffer + (piece / 2 * (attention_span / piece_values) + page * 2 + piece % 2),
                       keys + (slice * page_pieces + piece));
        }
    }

    /// As [position][dimension].
    __device__ void fetch_values(int slice, uint4* buffer) const {
        const int page_pieces = page_tokens * job.head_dim / piece_values;
        for (int at = slice * slice_positions; at < min(length, (slice + 1) * slice_positions);
             at += page_tokens) {
            const auto* values =
                reinterpret_cast<const uint4*>(job.cache.values(memory.pages[at / page_tokens], blockIdx.y));
            for (int i = thread; i < page_pieces; i += block_threads) start_copy(buffer + i, values + i);
            buffer += page_pieces;
        }
    }

    /// One step of each of the thread's chains, for those queries that `takes` names.
    template <class Takes>
    __device__ __forceinline__ static void add_products(const float* per_query, const Bf16* shared,
                                                        Partials& sums, Takes takes) {
        const PerQuery factors = *reinterpret_cast<const PerQuery*>(per_query);
        const Bf16Pairs<Width> values = *reinterpret_cast<const Bf16Pairs<Width>*>(shared);
#pragma unroll
        for (int q = 0; q < thread_queries; ++q) {
#pragma unroll
            for (int i = 0; i < Width; ++i) {
                if (takes(q)) sums[q][i] = OneLane::fma(factors.of[q], values[i], sums[q][i]);
            }
        }
    }

    __device__ __forceinline__ void score(int slice, const Bf16* keys, Partials& dots) const {
        if (scored_query >= tile.count || scored_key >= length) return;
#pragma unroll 8
        for (int i = 0; i < slice_dims; ++i)
            add_products(&memory.query[slice * slice_dims + i][scored_query],
                         keys + (i * attention_span + scored_key), dots, [](int) { return true; });
    }

    __device__ __forceinline__ void store_scores(Partials& dots) const {
#pragma unroll
        for (int q = 0; q < thread_queries; ++q) {
            const int seen = seen_by(scored_query + q);
#pragma unroll
            for (int i = 0; i < Width; ++i) {
                memory.weights[scored_key + i][scored_query + q] =
                    scored_key + i < seen ? dots[q][i] * job.scale : -INFINITY;
                dots[q][i] = 0;
            }
        }
    }

    /// Turns the scores into weights, and leaves each query's peak and the lanes of its total.
    __device__ void weigh() const {
        const int query = thread % queries;
        const auto each_lane = [&](auto reduce) {
            __syncthreads();
            for (int lane = thread / queries; lane < sum_lanes; lane += block_threads / queries) {
                float result = reduce(-1, 0.0F);
#pragma unroll 4
                for (int key = lane; key < length; key += sum_lanes) result = reduce(key, result);
                memory.lanes[lane][query] = result;
            }
            __syncthreads();
        };
        each_lane([&](int key, float highest) {
            return key < 0 ? -INFINITY : fmaxf(highest, memory.weights[key][query]);
        });
        float peak = -INFINITY;
        for (const auto& lane : memory.lanes) peak = fmaxf(peak, lane[query]);
        if (thread < queries) memory.peaks[query] = peak;
        each_lane([&](int key, float total) {
            return key < 0 ? 0
                           : total + (memory.weights[key][query] =
                                          exponential(memory.weights[key][query] - peak));
        });
    }

    __device__ __forceinline__ void mix(int slice, const Bf16* values, const int (&seen)[thread_queries],
                                        Partials& sums) const {
        if (mixed_query >= tile.count) return;
        const int end = min(seen[thread_queries - 1], (slice + 1) * slice_positions);
        int at = slice * slice_positions;
        values += mixed_dim;
#pragma unroll 8
        for (; at < min(end, seen[0]); ++at, values += job.head_dim)
            add_products(&memory.weights[at][mixed_query], values, sums, [](int) { return true; });
#pragma unroll 1
        for (; at < end; ++at, values += job.head_dim)
            add_products(&memory.weights[at][mixed_query], values, sums, [&](int q) { return at < seen[q]; });
    }

    /// The whole block calls this together. `sums` must be zero.
    __device__ __forceinline__ void attend_span(int index, Partials& sums) {
        begin = index * span;
        length = min(span, job.keys_of(tile) - begin);
        if (thread * page_tokens < length)
            memory.pages[thread] = job.batch.page_of(tile.first / job.group, begin + thread * page_tokens);
        int seen[thread_queries];
#pragma unroll
        for (int q = 0; q < thread_queries; ++q) seen[q] = seen_by(mixed_query + q);
        __syncthreads();
        const int key_slices = job.head_dim / slice_dims;
        run_pipeline<buffers>(
            key_slices + divide_up(length, slice_positions), memory.slices, buffer_size,
            [&](int slice, uint4* buffer) {
                slice < key_slices ? fetch_keys(slice, buffer) : fetch_values(slice - key_slices, buffer);
            },
            [&](int slice, const uint4* buffer) {
                const auto* shared = reinterpret_cast<const Bf16*>(buffer);
                if (slice >= key_slices) return mix(slice - key_slices, shared, seen, sums);
                score(slice, shared, sums);
                if (slice < key_slices - 1) return;
                store_scores(sums);
                weigh();
            });
        if (mixed_query >= tile.count) return;
#pragma unroll
        for (int q = 0; q < thread_queries; ++q) {
            float lanes[sum_lanes];
#pragma unroll
            for (int lane = 0; lane < sum_lanes; ++lane) lanes[lane] = memory.lanes[lane][mixed_query + q];
            sums[q][Width] = memory.peaks[mixed_query + q];
            sums[q][Width + 1] = fold_lanes(lanes);
        }
    }

    /// Whether the thread's query `q` exists, and has keys in the span that was attended last.
    __device__ bool has_partial(int q) const {
        return mixed_query + q < tile.count && seen_by(mixed_query + q) > 0;
    }

    const Attention& job;
    Memory& memory = *reinterpret_cast<Memory*>(block_memory());
    const int thread = threadIdx.x;
    const QueryTile tile = job.tiles[blockIdx.x];
    const int span = span_of(job.keys_of(tile), job.wanted_splits);
    const int slice_positions = job.head_dim <= 128 ? 64 : 32;
    const int scored_query = thread / (attention_span / Width) * thread_queries;
    const int scored_key = thread % (attention_span / Width) * Width;
    const int mixed_query = thread / (job.head_dim / Width) * thread_queries;
    const int mixed_dim = thread % (job.head_dim / Width) * Width;
    int begin = 0, length = 0;
};

template <int Width>
__device__ __forceinline__ void store_attended(const Attention& job, const AttentionBlock<Width>& block,
                                               typename AttentionBlock<Width>::Partials& merged) {
#pragma unroll
    for (int q = 0; q < thread_queries; ++q) {
        const int place = block.mixed_query + q;
        if (place >= block.tile.count) return;
        if (job.partials == nullptr) {
            finish_partial(merged[q], Width, merged[q]);
#pragma unroll
            for (int i = 0; i < Width; ++i)
                job.head_in(job.out, block.tile.first + place)[block.mixed_dim + i] = to_bf16(merged[q][i]);
            continue;
        }
        float* stored = job.partial(blockIdx.z, blockIdx.x, place);
#pragma unroll
        for (int i = 0; i < Width; ++i) stored[block.mixed_dim + i] = merged[q][i];
        if (block.mixed_dim > 0) continue;
        stored[job.head_dim] = merged[q][Width];
        stored[job.head_dim + 1] = merged[q][Width + 1];
    }
}

/// With `partials` it takes the span blockIdx.z and stores that. Else it merges all spans, in order.
template <int Width>
__global__ void __launch_bounds__(block_threads, Width == 2 ? 2 : 1) attention_kernel(Attention job) {
    using Block = AttentionBlock<Width>;
    Block block(job);
    const int spans = divide_up(job.keys_of(block.tile), block.span);
    const int first = blockIdx.z;
    if (first >= spans) return;
    block.load_queries();
    typename Block::Partials merged = {};
#pragma unroll 1
    for (int index = first; index < (job.partials == nullptr ? spans : first + 1); ++index) {
        typename Block::Partials next = {};
        block.attend_span(index, next);
#pragma unroll
        for (int q = 0; q < thread_queries; ++q) {
            if (index > first && block.has_partial(q)) merge_partial(merged[q], next[q], Width);
#pragma unroll
            for (int i = 0; i < Width + 2; ++i) merged[q][i] = index == first ? next[q][i] : merged[q][i];
        }
    }
    store_attended<Width>(job, block, merged);
}

/// Merges the stored spans of one query in order, with a thread for each dimension.
__global__ void merge_spans_kernel(Attention job) {
    const int place = blockIdx.z;
    const QueryTile tile = job.tiles[blockIdx.x];
    if (place >= tile.count) return;
    const int spans =
        divide_up(job.keys_of(tile.first + place), span_of(job.keys_of(tile), job.wanted_splits));
    const float* stored = job.partial(0, blockIdx.x, place);
    float merged[3] = {stored[threadIdx.x], stored[job.head_dim], stored[job.head_dim + 1]};
#pragma unroll 4
    for (int index = 1; index < spans; ++index) {
        stored = job.partial(index, blockIdx.x, place);
        const float next[3] = {stored[threadIdx.x], stored[job.head_dim], stored[job.head_dim + 1]};
        merge_partial(merged, next, 1);
    }
    finish_partial(merged, 1, merged);
    job.head_in(job.out, tile.first + place)[threadIdx.x] = to_bf16(merged[0]);
}

}  // namespace isoprobe::kernels::cuda
