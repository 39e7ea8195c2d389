// Scores are chains over the head's dimensions with lanes across keys; outputs are chains over the keys
// with lanes across dimensions. Neither needs a sum across lanes.
#pragma once

#include "kernels/cpu/instruction_set.h"
#include "kernels/model/attention.h"

namespace isoprobe::kernels {

template <class L>
class VectorAttention {
public:
    static void run(const AttentionTask& task) { run_heads<heads_per_tile>(task, 0); }

private:
    using Floats = typename L::Floats;
    static constexpr int vectors = attention_tile / L::count;

    template <int Heads>
    static void run_heads(const AttentionTask& task, std::ptrdiff_t head) {
        const int keys = task.end - task.begin;
        const int padded = (keys + attention_tile - 1) / attention_tile * attention_tile;
        const std::ptrdiff_t partial = partial_size(task.head_dim);
        for (; head + Heads <= task.heads; head += Heads) {
            float* partials = task.partials + head * partial;
            for (int key = 0; key < keys; key += attention_tile) {
                score_tile<Heads>(task, task.queries + head * task.head_dim, key, padded);
            }
            for (std::ptrdiff_t h = 0; h < Heads; ++h) {
                weigh(task.scores + h * padded, keys, padded, partials + h * partial + task.head_dim);
            }
            for (int dim = 0; dim < task.head_dim; dim += attention_tile) {
                mix_tile<Heads>(task, dim, padded, partials);
            }
        }
        if constexpr (Heads > 1) run_heads<Heads - 1>(task, head);
    }

    /// sums[h] += scalars[h * stride] × a tile of bf16 values, of which `load(i)` gives a vector of pairs
    /// from the i-th on. Even and odd values are summed in vectors of their own.
    template <int Heads, class Load>
    ISOPROBE_INLINE static void accumulate(Floats (&sums)[Heads][vectors], const float* scalars,
                                           std::ptrdiff_t stride, Load load) {
#pragma GCC unroll 8
        for (int v = 0; v < vectors; ++v) {
            const auto pairs = load(v / 2 * 2 * L::count);
            const Floats values = v % 2 == 0 ? L::low_halves(pairs) : L::high_halves(pairs);
#pragma GCC unroll 4
            for (int h = 0; h < Heads; ++h)
                sums[h][v] = L::fma(L::splat(scalars[h * stride]), values, sums[h][v]);
        }
    }

    template <int Heads>
    ISOPROBE_INLINE static void store(Floats (&sums)[Heads][vectors], float factor, float* out,
                                      std::ptrdiff_t stride) {
#pragma GCC unroll 4
        for (int h = 0; h < Heads; ++h) {
#pragma GCC unroll 8
            for (int v = 0; v < vectors; v += 2)
                L::store_interleaved(out + h * stride + v * L::count, sums[h][v] * factor,
                                     sums[h][v + 1] * factor);
        }
    }

    /// Past the end the last page stands in; `weigh` masks those scores.
    ISOPROBE_INLINE static std::ptrdiff_t page_offset(const AttentionTask& task, int position) {
        return task.pages[(position < task.end ? position : task.end - 1) / page_tokens] * task.page_size;
    }

    template <int Heads>
    [[gnu::noinline]] static void score_tile(const AttentionTask& task, const float* queries, int key,
                                             int padded) {
        const int position = task.begin + key;
        const std::ptrdiff_t offsets[]{page_offset(task, position),
                                       page_offset(task, position + page_tokens)};
        const Bf16* first = task.keys + offsets[0];
        const Bf16* second = task.keys + offsets[1];
        // Pages lie scattered, where no hardware prefetcher finds them: fetch the next keys, and these
        // values.
        const Bf16* needed[]{task.keys + page_offset(task, position + attention_tile),
                             task.keys + page_offset(task, position + attention_tile + page_tokens),
                             task.values + offsets[0], task.values + offsets[1]};
        Floats sums[Heads][vectors] = {};
        for (std::ptrdiff_t dim = 0; dim < task.head_dim; ++dim) {
            const std::ptrdiff_t row = dim * page_tokens;  // half a cache line, so the two pages take turns
            __builtin_prefetch(needed[dim % 2] + row, 0, 2);
            __builtin_prefetch(needed[2 + dim % 2] + row, 0, 2);
            accumulate<Heads>(sums, queries + dim, task.head_dim, [&](int slot) {
                if constexpr (2 * L::count > page_tokens) return L::load_joined(first + row, second + row);
                return L::load_bits((slot < page_tokens ? first : second) + row + slot % page_tokens);
            });
        }
        store<Heads>(sums, task.scale, task.scores + key, padded);
    }

    /// Turns scores into weights in place, and writes their peak and total.
    [[gnu::noinline]] static void weigh(float* scores, int keys, int padded, float* peak_and_total) {
        for (int key = keys; key < padded; ++key) scores[key] = -__builtin_inff();
        Floats peaks = L::load(scores);
        for (int key = L::count; key < padded; key += L::count) {
            const Floats next = L::load(scores + key);
            peaks = next > peaks ? next : peaks;
        }
        float peak = peaks[0];
        for (int lane = 1; lane < L::count; ++lane) peak = peaks[lane] > peak ? peaks[lane] : peak;
        float totals[sum_lanes] = {};
        for (int key = 0; key < padded; key += L::count) {
            const Floats weights = exponential<L>(L::load(scores + key) - peak);
            L::store(scores + key, weights);
            L::store(totals + key % sum_lanes, L::load(totals + key % sum_lanes) + weights);
        }
        peak_and_total[0] = peak;
        peak_and_total[1] = fold_lanes(totals);
    }

    template <int Heads>
    [[gnu::noinline]] static void mix_tile(const AttentionTask& task, int dim, int padded, float* partials) {
        Floats sums[Heads][vectors] = {};
        for (int position = task.begin; position < task.end; position += page_tokens) {
            const Bf16* value = task.values + task.pages[position / page_tokens] * task.page_size + dim;
            const float* weights = task.scores + (position - task.begin);
            const int filled = task.end - position < page_tokens ? task.end - position : page_tokens;
            for (int slot = 0; slot < filled; ++slot, value += task.head_dim) {
                accumulate<Heads>(sums, weights + slot, padded,
                                  [&](int i) { return L::load_bits(value + i); });
            }
        }
        store<Heads>(sums, 1.0F, partials + dim, partial_size(task.head_dim));
    }
};

}  // namespace isoprobe::kernels
