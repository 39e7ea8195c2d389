#include "kernels/replay/tensor_core.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace isoprobe::kernels {
namespace {

double power_of_two(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52U);
}

/// Products, their scaling and the sum are all exact in a double.
float one_step(const TensorCore& core, const float* a, const float* b, float accumulator) {
    int largest = std::max(core.lowest_exponent, aligning_exponent(accumulator));
    for (int i = 0; i < core.products; ++i)
        largest = std::max(largest, aligning_exponent(a[i]) + aligning_exponent(b[i]));
    if (largest >= exponent_not_finite + exponent_of_zero) return NAN;

    const double scale = power_of_two(core.fraction_bits - largest);
    auto units = static_cast<std::int64_t>(accumulator * scale);
    for (int i = 0; i < core.products; ++i) units += static_cast<std::int64_t>(double{a[i]} * b[i] * scale);

    const double exact = static_cast<double>(units) / scale;
    if (std::abs(exact) >= 0x1p128) return NAN;
    const auto nearest = static_cast<float>(exact);
    const float truncated =
        std::abs(nearest) > std::abs(exact) ? OneLane::floats(OneLane::bits(nearest) - 1) : nearest;
    return truncated == 0 ? 0.0F : truncated;
}

}  // namespace

const TensorCore* find_tensor_core(std::string_view name) {
    const auto* found = std::ranges::find(tensor_cores, name, &TensorCore::name);
    return found == tensor_cores.end() ? nullptr : *found;
}

float tensor_core_dot(const TensorCore& core, const float* a, const float* b, int count, float accumulator) {
    for (int i = 0; i < count; i += core.products) accumulator = one_step(core, a + i, b + i, accumulator);
    return accumulator;
}

}  // namespace isoprobe::kernels
