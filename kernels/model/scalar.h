// The elementwise arithmetic of every backend. Each function is written once over a "lanes" type, so
// that scalar, vector and device code round at the same points.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define ISOPROBE_INLINE __host__ __device__ __forceinline__
#else
#define ISOPROBE_INLINE [[gnu::always_inline]] inline
#endif

namespace isoprobe::kernels {

using Bf16 = std::uint16_t;

struct OneLane {
    using Floats = float;
    using Bits = std::uint32_t;
    ISOPROBE_INLINE static Floats splat(float x) { return x; }
    ISOPROBE_INLINE static Floats fma(Floats a, Floats b, Floats c) { return __builtin_fmaf(a, b, c); }
    ISOPROBE_INLINE static Bits bits(Floats x) { return __builtin_bit_cast(Bits, x); }
    ISOPROBE_INLINE static Floats floats(Bits x) { return __builtin_bit_cast(Floats, x); }
};

/// The nearest bf16 value, ties to even. Every NaN becomes one NaN, since payloads differ by CPU.
template <class L = OneLane>
ISOPROBE_INLINE typename L::Floats round_to_bf16(typename L::Floats x) {
    const auto bits = L::bits(x);
    const auto rounded = L::floats((bits + 0x7fffU + ((bits >> 16U) & 1U)) & 0xffff0000U);
    return (bits & 0x7fffffffU) > 0x7f800000U ? L::splat(__builtin_nanf("")) : rounded;
}

ISOPROBE_INLINE Bf16 to_bf16(float x) {
    return static_cast<Bf16>(OneLane::bits(round_to_bf16(x)) >> 16U);
}

ISOPROBE_INLINE float to_float(Bf16 x) {
    return OneLane::floats(std::uint32_t{x} << 16U);
}

/// e^x within 2 ULP; 0 below -87 and e^88 above 88. libm's bits differ between versions and from CUDA's.
template <class L = OneLane>
ISOPROBE_INLINE typename L::Floats exponential(typename L::Floats x) {
    const auto lowest = L::splat(-87.0F);
    const auto highest = L::splat(88.0F);
    const auto rounder = L::splat(0x1.8p23F);  // adding it leaves the nearest integer in the low bits
    const auto bounded = x < lowest ? lowest : (x > highest ? highest : x);
    const auto shifted = L::fma(bounded, L::splat(0x1.715476p0F), rounder);
    const auto twos = shifted - rounder;
    auto rest = L::fma(twos, L::splat(-0x1.62e43p-1F), bounded);  // ln 2, in two parts
    rest = L::fma(twos, L::splat(0x1.05c61p-29F), rest);
    auto series = L::fma(L::splat(1.0F / 5040), rest, L::splat(1.0F / 720));
    series = L::fma(series, rest, L::splat(1.0F / 120));
    series = L::fma(series, rest, L::splat(1.0F / 24));
    series = L::fma(series, rest, L::splat(1.0F / 6));
    series = L::fma(series, rest, L::splat(0.5F));
    series = L::fma(series, rest, L::splat(1.0F));
    series = L::fma(series, rest, L::splat(1.0F));
    const auto power_of_two = L::floats((L::bits(shifted) + 127U) << 23U);
    return x < lowest ? L::splat(0.0F) : series * power_of_two;
}

template <class L = OneLane>
ISOPROBE_INLINE typename L::Floats gated_silu(typename L::Floats gate, typename L::Floats up) {
    const auto silu = round_to_bf16<L>(gate / (L::splat(1.0F) + exponential<L>(-gate)));
    return round_to_bf16<L>(silu * up);
}

/// Sums along a row give element i to lane i mod 16, whatever the vector width.
inline constexpr int sum_lanes = 16;

/// Adds the 16 lanes by halving: i with i + 8, then + 4, + 2, + 1. Overwrites them.
ISOPROBE_INLINE float fold_lanes(float* lanes) {
    for (int half = sum_lanes / 2; half > 0; half /= 2) {
        for (int i = 0; i < half; ++i) lanes[i] += lanes[i + half];
    }
    return lanes[0];
}

/// `width` is a multiple of `sum_lanes`.
ISOPROBE_INLINE float sum_of_squares(const float* x, int width) {
    float lanes[sum_lanes] = {};
    for (int i = 0; i < width; i += sum_lanes) {
        for (int lane = 0; lane < sum_lanes; ++lane)
            lanes[lane] = OneLane::fma(x[i + lane], x[i + lane], lanes[lane]);
    }
    return fold_lanes(lanes);
}

ISOPROBE_INLINE float inverse_rms(float squares, int width, float epsilon) {
    return 1.0F / __builtin_sqrtf(squares / static_cast<float>(width) + epsilon);
}

template <class L = OneLane>
ISOPROBE_INLINE typename L::Floats normalised(typename L::Floats x, float inverse, typename L::Floats gain) {
    return round_to_bf16<L>(round_to_bf16<L>(x * L::splat(inverse)) * gain);
}

/// One RoPE pair. The inputs are bf16 values, so each product is exact and the result rounds once.
ISOPROBE_INLINE void rotate_pair(float& first, float& second, float cosine, float sine) {
    const float rotated_first = round_to_bf16(first * cosine - second * sine);
    second = round_to_bf16(second * cosine + first * sine);
    first = rotated_first;
}

}  // namespace isoprobe::kernels
