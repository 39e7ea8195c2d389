#include "kernels/model/weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/model/sampling.h"

namespace isoprobe::kernels {

std::vector<Bf16> seeded_values(std::uint64_t seed, std::size_t count, float bound) {
    std::vector<Bf16> values(count);
    for (std::size_t first = 0; first < count; first += 8) {
        const auto words = philox({static_cast<std::uint32_t>(first / 8), 0, 0, 0}, seed);
        for (std::size_t i = 0; i < 8 && first + i < count; ++i) {
            const auto half_word = static_cast<std::int16_t>(words[i / 2] >> (16 * (i % 2)));
            values[first + i] = to_bf16(static_cast<float>(half_word) * 0x1p-15F * bound);
        }
    }
    return values;
}

WeightSource seeded_weights(std::uint64_t seed) {
    return [seed](const std::string& name, const std::vector<int>& shape) {
        std::uint64_t key = seed;
        for (const char letter : name) key = key * 0x100000001b3 + static_cast<unsigned char>(letter);
        if (shape.size() >= 2) {
            return seeded_values(
                key, std::reduce(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<std::size_t>()),
                std::sqrt(3.0F / static_cast<float>(shape.back())));
        }
        std::vector<Bf16> gains = seeded_values(key, shape[0], 0.5F);
        for (Bf16& gain : gains) gain = to_bf16(1 + to_float(gain));
        return gains;
    };
}

std::vector<float> to_floats(std::span<const Bf16> values) {
    std::vector<float> floats(values.size());
    std::ranges::transform(values, floats.begin(), [](Bf16 value) { return to_float(value); });
    return floats;
}

void round_rows_to_int8(std::span<Bf16> matrix, int row_length) {
    for (std::size_t first = 0; first < matrix.size(); first += row_length) {
        const std::span<Bf16> row = matrix.subspan(first, row_length);
        float largest = 0;
        for (const Bf16 weight : row) largest = std::max(largest, std::abs(to_float(weight)));
        if (largest == 0) continue;
        const float step = largest / 127;
        for (Bf16& weight : row) weight = to_bf16(std::rint(to_float(weight) / step) * step);
    }
}

}  // namespace isoprobe::kernels
