#pragma once

#include <cstdint>
#include <utility>

#include "kernels/model/scalar.h"

namespace isoprobe::kernels {

template <class T, int Count>
struct VectorOf {
    using Type [[gnu::vector_size(sizeof(T) * Count)]] = T;
};

/// A vector of `Count` floats in the compiler's generic vector types. An instruction set derives from it
/// and replaces `fma` and `any`, for which compilers do not find the single instruction.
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

    /// A word holds two bf16 values, which one shift and one mask widen.
    ISOPROBE_INLINE static Floats low_halves(Bits pairs) { return floats(pairs << 16U); }
    ISOPROBE_INLINE static Floats high_halves(Bits pairs) { return floats(pairs & 0xffff0000U); }

    /// Half a vector from each place.
    ISOPROBE_INLINE static Bits load_joined(const void* first, const void* second) {
        typename VectorOf<std::uint32_t, Count / 2>::Type front, back;
        __builtin_memcpy(&front, first, sizeof front);
        __builtin_memcpy(&back, second, sizeof back);
        return joined(front, back, LaneIndices{});
    }
    /// Stores even[0], odd[0], even[1], odd[1] and so on.
    ISOPROBE_INLINE static void store_interleaved(float* to, Floats even, Floats odd) {
        store(to, interleaved<0>(even, odd, LaneIndices{}));
        store(to + Count, interleaved<Count / 2>(even, odd, LaneIndices{}));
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

private:
    using LaneIndices = std::make_integer_sequence<int, Count>;

    template <class Half, int... Lane>
    ISOPROBE_INLINE static Bits joined(Half front, Half back, std::integer_sequence<int, Lane...> /*lanes*/) {
        return __builtin_shufflevector(front, back, Lane...);
    }
    template <int First, int... Lane>
    ISOPROBE_INLINE static Floats interleaved(Floats even, Floats odd,
                                              std::integer_sequence<int, Lane...> /*lanes*/) {
        return __builtin_shufflevector(even, odd, (First + Lane / 2 + Lane % 2 * Count)...);
    }
};

}  // namespace isoprobe::kernels
