// VDPBF16PS does two fused multiply-adds in a row, the high halves first, at the rate of one. It flushes
// subnormal numbers to zero, so it is used only on values that can give none. The bits are then the same.
#include "kernels/cpu/avx512_lanes.h"
#include "kernels/cpu/vector_kernels.h"

namespace isoprobe::kernels {
namespace {

struct Avx512Bf16 : Avx512Lanes {
    ISOPROBE_INLINE static Floats fma_pairs(Bits a, Bits b, Floats c) {
        return _mm512_dpbf16_ps(c, __builtin_bit_cast(__m512bh, a), __builtin_bit_cast(__m512bh, b));
    }
};

bool pair_inputs(const float* in, int count, int least_exponent, std::uint32_t* pairs) {
    using L = Avx512Bf16;
    const auto least = static_cast<std::uint32_t>(least_exponent) << 23U;
    const auto is_unfit = [least](L::Bits value) {
        const L::Bits size = value & 0x7fffffffU;
        return (value << 16U != 0) | ((size != 0) & (size < least)) | (size >= 0x7f800000U);
    };
    L::Ints unfit{};
    for (int i = 0; i < count; i += 2 * L::count, pairs += L::count) {
        const L::Bits front = L::load_bits(in + i), back = L::load_bits(in + i + L::count);
        unfit |= is_unfit(front) | is_unfit(back);
        const L::Bits even =
            __builtin_shufflevector(front, back, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
        const L::Bits odd =
            __builtin_shufflevector(front, back, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
        const L::Bits joined = even | odd >> 16U;
        __builtin_memcpy(pairs, &joined, sizeof joined);
    }
    return !L::any(unfit);
}

}  // namespace

constinit const InstructionSet avx512_bf16_instructions = [] {
    InstructionSet set = instruction_set<Avx512Bf16>("avx512-bf16");
    set.pair_inputs = pair_inputs;
    return set;
}();

}  // namespace isoprobe::kernels
