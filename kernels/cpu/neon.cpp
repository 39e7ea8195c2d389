#include <arm_neon.h>

#include "kernels/cpu/vector_kernels.h"

namespace isoprobe::kernels {
namespace {

struct Neon : Lanes<4, 24> {
    ISOPROBE_INLINE static Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
    ISOPROBE_INLINE static bool any(Ints mask) { return vmaxvq_u32(vreinterpretq_u32_s32(mask)) != 0; }
};

}  // namespace

constinit const InstructionSet neon_instructions = instruction_set<Neon>("neon");

}  // namespace isoprobe::kernels
