// Each output is one chain of fused multiply-adds over the inputs, in order. Lanes run across outputs,
// so tile shape and vector width follow the batch and the CPU without touching the bits.
#pragma once

#include "kernels/cpu/instruction_set.h"
#include "kernels/model/host_backend.h"

namespace isoprobe::kernels {

template <class L>
void vector_store_sums(const float* sums, int count, Precision precision, Write write, float* out) {
    int i = 0;
    for (; i + L::count <= count; i += L::count) {
        L::store(out + i, projected<L>(L::load(sums + i), L::load(out + i), precision, write));
    }
    for (; i < count; ++i) out[i] = projected(sums[i], out[i], precision, write);
}

template <class L, bool InPairs = false>
class VectorMatmul {
public:
    static void run(const MatmulTask& task) {
        if constexpr (!InPairs && requires { L::fma_pairs; }) {
            if (task.in_pairs != nullptr) return VectorMatmul<L, true>::run(task);
        }
        // Even tiles: 8 rows run as 4 + 4, since a tile of 2 has too few chains to hide the FMA's latency.
        const int row_tiles = (task.rows + most_rows - 1) / most_rows;
        for (int panel = task.first_panel; panel < task.end_panel; panel += group) {
            const int panels = task.end_panel - panel < group ? task.end_panel - panel : group;
            // While this group is in use, its tiles take turns to fetch the next from memory.
            Lookahead ahead{reinterpret_cast<const char*>(panel_at(task, panel + panels)),
                            static_cast<int>(sizeof(Bits) + row_tiles - 1) / row_tiles};
            for (int tile = 0, row = 0; tile < row_tiles; ++tile) {
                const int rows = (task.rows - row) / (row_tiles - tile);
                run_rows<most_rows>(task, rows, row, panel, panels, ahead);
                row += rows;
            }
        }
    }

private:
    using Floats = typename L::Floats;
    using Bits = typename L::Bits;
    static constexpr int most_rows = L::most_sums / 2;
    static constexpr int group = 4;

    struct Lookahead {
        const char* next;
        int bytes_per_step;
    };

    static const std::uint32_t* panel_at(const MatmulTask& task, int panel) {
        return task.panels + std::ptrdiff_t{panel} * task.inputs * L::count;
    }

    template <int Rows>
    static void run_rows(const MatmulTask& task, int rows, int row, int panel, int panels, Lookahead& ahead) {
        if constexpr (Rows > 1) {
            if (rows < Rows) return run_rows<Rows - 1>(task, rows, row, panel, panels, ahead);
        }
        constexpr int widest = Rows * 8 <= L::most_sums ? 4 : (Rows * 4 <= L::most_sums ? 2 : 1);
        run_panels<Rows, widest>(task, row, panel, panel + panels, ahead);
    }

    template <int Rows, int Panels>
    static void run_panels(const MatmulTask& task, int row, int panel, int end, Lookahead& ahead) {
        for (; panel + Panels <= end; panel += Panels) run_tile<Rows, Panels>(task, row, panel, ahead);
        if constexpr (Panels > 1) run_panels<Rows, Panels / 2>(task, row, panel, end, ahead);
    }

    template <int Rows, int Panels>
    ISOPROBE_INLINE static void add_products(const MatmulTask& task, int row, int panel, Lookahead ahead,
                                             Floats (&sums)[Rows][2 * Panels]) {
        const std::ptrdiff_t inputs = task.inputs, step = ahead.bytes_per_step;
        const float* in = task.in + row * inputs;
        const std::uint32_t* words = panel_at(task, panel);
        for (std::ptrdiff_t k = 0; k < inputs; ++k, ahead.next += step) {
#pragma GCC unroll 4
            for (std::ptrdiff_t p = 0; p < Panels; ++p) {
                // A stream for each panel: memory serves several at once faster than one.
                __builtin_prefetch(ahead.next + p * inputs * step, 0, 2);
                const Bits pair = L::load_bits(words + (p * inputs + k) * L::count);
                const Floats low = L::low_halves(pair);
                const Floats high = L::high_halves(pair);
#pragma GCC unroll 16
                for (int r = 0; r < Rows; ++r) {
                    const Floats x = L::splat(in[r * inputs + k]);
                    sums[r][2 * p] = L::fma(x, low, sums[r][2 * p]);
                    sums[r][2 * p + 1] = L::fma(x, high, sums[r][2 * p + 1]);
                }
            }
        }
    }

    /// The same chains, two inputs at a time.
    template <int Rows, int Panels>
    ISOPROBE_INLINE static void add_paired_products(const MatmulTask& task, int row, int panel,
                                                    Lookahead ahead, Floats (&sums)[Rows][2 * Panels]) {
        const std::ptrdiff_t pairs = task.inputs / 2, step = 2L * ahead.bytes_per_step;
        const std::uint32_t* in = task.in_pairs + row * pairs;
        const std::uint32_t* words = panel_at(task, panel);
        for (std::ptrdiff_t k = 0; k < pairs; ++k, ahead.next += step) {
#pragma GCC unroll 4
            for (std::ptrdiff_t p = 0; p < Panels; ++p) {
                __builtin_prefetch(ahead.next + p * pairs * step, 0, 2);
                __builtin_prefetch(ahead.next + p * pairs * step + step / 2, 0, 2);
                const Bits first = L::load_bits(words + (p * pairs + k) * 2 * L::count);
                const Bits second = L::load_bits(words + ((p * pairs + k) * 2 + 1) * L::count);
                const Bits low = first << 16U | (second & 0xffffU);
                const Bits high = (first & 0xffff0000U) | second >> 16U;
#pragma GCC unroll 16
                for (int r = 0; r < Rows; ++r) {
                    const Bits x = in[r * pairs + k] + Bits{};
                    sums[r][2 * p] = L::fma_pairs(x, low, sums[r][2 * p]);
                    sums[r][2 * p + 1] = L::fma_pairs(x, high, sums[r][2 * p + 1]);
                }
            }
        }
    }

    template <int Rows, int Panels>
    [[gnu::noinline]] static void run_tile(const MatmulTask& task, int row, int panel, Lookahead& ahead) {
        Floats sums[Rows][2 * Panels] = {};
        if constexpr (InPairs) {
            add_paired_products<Rows, Panels>(task, row, panel, ahead, sums);
        } else {
            add_products<Rows, Panels>(task, row, panel, ahead, sums);
        }
        ahead.next += std::ptrdiff_t{Panels} * task.inputs * ahead.bytes_per_step;
        float finished[Rows][2 * Panels * L::count];
#pragma GCC unroll 16
        for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 8
            for (int v = 0; v < 2 * Panels; ++v) L::store(&finished[r][v * L::count], sums[r][v]);
        }
        constexpr int tile_width = 2 * Panels * L::count;
        const int output = panel * 2 * L::count;
        const int width = task.outputs - output < tile_width ? task.outputs - output : tile_width;
        for (std::ptrdiff_t r = 0; r < Rows; ++r) {
            vector_store_sums<L>(finished[r], width, task.precision, task.write,
                                 task.out + (row + r) * task.outputs + output);
        }
    }
};

}  // namespace isoprobe::kernels
