#pragma once

#include <cstdint>

#include "kernels/model/scalar.h"

namespace isoprobe::kernels {

template <class T, int Count>
struct VectorOf {
    using Type [[gnu::vector_size(sizeof(T) * Count)]] = T;
};

/// A vector of `Count` floats in the compiler's generic vector types. An instruction set derives from it
/// and replaces `fma`, `load_bf16` and `any`, for which compilers do not find the single instruction.
/// `MostSums` is how many vectors of running sums fit in its registers.
template <int Count, int MostSums>
struct Lanes {
    static constexpr int count = Count;
    static constexpr int most_sums = MostSums;
    using Floats = typename VectorOf<float, Count>::Type;
    using Bits = typename VectorOf<std::uint32_t, Count>::Type;
    using Ints = typename VectorOf<std::int32_t, Count>::Type;

    ISOPROBE_INLINE static Floats splat(float x) { return x - Floats{}; }
    ISOPROBE_INLINE static Bits bits(Floats x) { return __builtin_bit_cast(Bits, x); }
    ISOPROBE_INLINE static Floats floats(Bits x) { return __builtin_bit_cast(Floats, x); }

    ISOPROBE_INLINE static Bits load_bits(const void* from) {
        Bits loaded;
        __builtin_memcpy(&loaded, from, sizeof loaded);
        return loaded;
    }
    ISOPROBE_INLINE static Floats load(const float* from) { return floats(load_bits(from)); }
    ISOPROBE_INLINE static void store(float* to, Floats x) { __builtin_memcpy(to, &x, sizeof x); }

    ISOPROBE_INLINE static Floats load_bf16(const Bf16* from) {
        Floats widened{};
        for (int i = 0; i < Count; ++i) widened[i] = to_float(from[i]);
        return widened;
    }
    ISOPROBE_INLINE static Floats fma(Floats a, Floats b, Floats c) {
        for (int i = 0; i < Count; ++i) c[i] = __builtin_fmaf(a[i], b[i], c[i]);
        return c;
    }
    ISOPROBE_INLINE static bool any(Ints mask) {
        int seen = 0;
        for (int i = 0; i < Count; ++i) seen |= mask[i];
        return seen != 0;
    }
};

}  // namespace isoprobe::kernels
