#include <immintrin.h>

#include "kernels/cpu/vector_kernels.h"

namespace isoprobe::kernels {
namespace {

struct Avx2 : Lanes<8, 12> {
    ISOPROBE_INLINE static Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
    ISOPROBE_INLINE static bool any(Ints mask) {
        return _mm256_movemask_ps(__builtin_bit_cast(__m256, mask)) != 0;
    }
};

}  // namespace

constinit const InstructionSet avx2_instructions = instruction_set<Avx2>("avx2");

}  // namespace isoprobe::kernels
