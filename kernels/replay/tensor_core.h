// What an NVIDIA tensor core computes from bf16 inputs, to the bit. One step takes a block of products and
// the accumulator, cuts each to a fixed number of bits below the largest exponent among them, adds them
// exactly, and truncates the sum to fp32.
#pragma once

#include <array>
#include <string_view>

#include "kernels/model/scalar.h"

namespace isoprobe::kernels {

struct TensorCore {
    const char* name;
    int products;       ///< in one step
    int fraction_bits;  ///< kept below the largest exponent
    int lowest_exponent;
};

inline constexpr TensorCore ampere{"ampere", 8, 24, -132};   ///< also Ada
inline constexpr TensorCore hopper{"hopper", 16, 25, -133};  ///< also the B200
inline constexpr std::array tensor_cores{&hopper, &ampere};

/// Null if no family has this name.
const TensorCore* find_tensor_core(std::string_view name);

/// A chain of steps over `count` pairs of bf16 values, a multiple of `core.products`. The recordings hold no
/// infinities or NaNs, so a step that meets one gives NaN.
float tensor_core_dot(const TensorCore& core, const float* a, const float* b, int count, float accumulator);

/// The exponent by which a step aligns `x`: -126 for a subnormal. Those of zero and of what is not finite
/// lie so far out that a sum of two exponents still shows them.
inline constexpr int exponent_of_zero = -1000;
inline constexpr int exponent_not_finite = 2000;

ISOPROBE_INLINE int aligning_exponent(float x) {
    const int field = static_cast<int>(OneLane::bits(x) >> 23U & 0xffU);
    if (x == 0) return exponent_of_zero;
    return field == 0xff ? exponent_not_finite : (field > 0 ? field : 1) - 127;
}

/// The order of a GPU matmul's sums. The inputs are cut into at most `most_runs` runs by their count alone.
/// A run is one chain of steps from zero, and the runs are added to zero in order, in fp32.
inline constexpr int most_runs = 8;
inline constexpr int mma_inputs = 16;

ISOPROBE_INLINE int run_length(int inputs) {
    return (inputs / mma_inputs + most_runs - 1) / most_runs * mma_inputs;
}

}  // namespace isoprobe::kernels
