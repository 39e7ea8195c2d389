#pragma once

#include <immintrin.h>

#include "kernels/cpu/lanes.h"

namespace isoprobe::kernels {

struct Avx512Lanes : Lanes<16, 24> {
    ISOPROBE_INLINE static Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
    ISOPROBE_INLINE static bool any(Ints mask) {
        const auto lanes = __builtin_bit_cast(__m512i, mask);
        return _mm512_test_epi32_mask(lanes, lanes) != 0;
    }
};

}  // namespace isoprobe::kernels
