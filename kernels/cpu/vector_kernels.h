// Builds an InstructionSet from a lanes type. The type must be local to its source file, and this code
// must call nothing that is not inlined: the linker could pick an AVX-512 copy for every caller.
#pragma once

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/vector_attention.h"
#include "kernels/cpu/vector_matmul.h"
#include "kernels/replay/vector_tensor_core.h"

namespace isoprobe::kernels {

template <class L>
void vector_rms_norm(const float* in, const float* gain, int width, float epsilon, float* out) {
    float squares[sum_lanes];
    for (int lane = 0; lane < sum_lanes; lane += L::count) {
        typename L::Floats sum{};
        for (int i = lane; i < width; i += sum_lanes) sum = L::fma(L::load(in + i), L::load(in + i), sum);
        L::store(squares + lane, sum);
    }
    const float inverse = inverse_rms(fold_lanes(squares), width, epsilon);
    for (int i = 0; i < width; i += L::count) {
        L::store(out + i, normalised<L>(L::load(in + i), inverse, L::load(gain + i)));
    }
}

template <class L>
void vector_activate(const float* gate, const float* up, int width, float* out) {
    for (int i = 0; i < width; i += L::count)
        L::store(out + i, gated_silu<L>(L::load(gate + i), L::load(up + i)));
}

template <class L>
void vector_relative_odds(const float* logits, int count, float peak, float temperature, float* odds) {
    int i = 0;
    for (; i + L::count <= count; i += L::count) {
        L::store(odds + i, exponential<L>((L::load(logits + i) - peak) / temperature));
    }
    scalar_relative_odds(logits + i, count - i, peak, temperature, odds + i);
}

template <class L>
std::uint32_t vector_scan(const std::uint32_t* words, std::size_t count, int streams) {
    constexpr std::size_t block = 16;
    const std::size_t length = count / streams / block * block;
    typename L::Bits seen{};
    for (std::size_t offset = 0; offset < length; offset += block) {
        for (int stream = 0; stream < streams; ++stream) {
            const std::uint32_t* from = words + stream * length + offset;
            for (std::size_t i = 0; i < block; i += L::count) seen |= L::load_bits(from + i);
            __builtin_prefetch(from + 8 * block);
        }
    }
    std::uint32_t all = 0;
    for (int lane = 0; lane < L::count; ++lane) all |= seen[lane];
    return all;
}

template <class L>
float vector_spin_fmas(std::int64_t count) {
    typename L::Floats sums[L::most_sums];
    // Each chain starts elsewhere, or the compiler could keep just one.
#pragma GCC unroll 32
    for (int chain = 0; chain < L::most_sums; ++chain)
        sums[chain] = L::splat(static_cast<float>(count + chain));
    const auto step = L::splat(1 / static_cast<float>(count));
    for (; count > 0; count -= L::most_sums * L::count) {
#pragma GCC unroll 32
        for (auto& sum : sums) sum = L::fma(step, step, sum);
    }
    typename L::Floats total{};
#pragma GCC unroll 32
    for (const auto& sum : sums) total += sum;
    float all = 0;
    for (int lane = 0; lane < L::count; ++lane) all += total[lane];
    return all;
}

template <class L>
constexpr InstructionSet instruction_set(const char* name) {
    return {name,
            L::count,
            VectorMatmul<L>::run,
            VectorTensorCore<L>::run,
            vector_store_sums<L>,
            VectorAttention<L>::run,
            vector_rms_norm<L>,
            vector_activate<L>,
            vector_relative_odds<L>,
            vector_scan<L>,
            vector_spin_fmas<L>};
}

}  // namespace isoprobe::kernels
