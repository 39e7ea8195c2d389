#include "kernels/cpu/instruction_set.h"

namespace isoprobe::kernels {

std::vector<const InstructionSet*> supported_instruction_sets() {
    std::vector<const InstructionSet*> sets;
#ifdef __x86_64__
    // Intel's cores take as long for a pair as for two multiply-adds, or longer.
    if (__builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd"))
        sets.push_back(&avx512_bf16_instructions);
    if (__builtin_cpu_supports("avx512f")) sets.push_back(&avx512_instructions);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) sets.push_back(&avx2_instructions);
#elif defined(__aarch64__)
    sets.push_back(&neon_instructions);
#endif
    sets.push_back(&portable_instructions);
    return sets;
}

}  // namespace isoprobe::kernels
