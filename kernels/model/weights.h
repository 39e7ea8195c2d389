#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "kernels/model/config.h"
#include "kernels/model/scalar.h"

namespace isoprobe::kernels {

/// Gives the row-major tensor with this Hugging Face name and shape, or throws.
using WeightSource = std::function<std::vector<Bf16>(const std::string& name, const std::vector<int>& shape)>;

/// Weights that are a pure function of the seed and the name, scaled to keep activations near 1.
WeightSource seeded_weights(std::uint64_t seed);

/// `count` bf16 values, uniform in ±`bound`.
std::vector<Bf16> seeded_values(std::uint64_t seed, std::size_t count, float bound);

std::vector<float> to_floats(std::span<const Bf16> values);

/// Rounds each row to 255 even steps between ± its largest magnitude, as per-channel int8 does.
void round_rows_to_int8(std::span<Bf16> matrix, int row_length);

}  // namespace isoprobe::kernels
