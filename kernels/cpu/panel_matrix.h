#pragma once

#include <algorithm>

#include "kernels/model/host_backend.h"

namespace isoprobe::kernels {

/// See MatmulTask for the layout. The last panel is padded with zeros.
struct PanelMatrix final : HostMatrix {
    PanelMatrix(std::span<const Bf16> weights, int output_count, int input_count, int lane_count,
                HostArena& arena)
        : lanes(lane_count),
          panels(divide_up(output_count, 2 * lanes)),
          memory(arena.take(sizeof(std::uint32_t) * panels * input_count * lanes)) {
        outputs = output_count;
        inputs = input_count;
        for (int output = 0; output < outputs; ++output) {
            const Bf16* from = &weights[static_cast<std::size_t>(output) * inputs];
            std::uint32_t* words = first_word(output);
            const unsigned shift = shift_of(output);
            for (std::ptrdiff_t i = 0; i < inputs; ++i) words[i * lanes] |= std::uint32_t{from[i]} << shift;
        }
        for (const Bf16 value : weights) {
            const auto exponent = static_cast<int>(value >> 7U & 0xffU);
            least_exponent = std::min(least_exponent, (value & 0x7fffU) == 0 ? 0xff : exponent);
        }
    }

    /// The least biased exponent of an input with which no product and no sum is subnormal. A bf16 value is a
    /// multiple of 2 to the power of its exponent less 7, so each sum is then a multiple of 2^-126.
    int least_safe_exponent() const {
        return least_exponent == 0 ? 0xff : std::max(1, 2 * (127 + 7) - 126 - least_exponent);
    }

    float weight(int output, int input) const override {
        return to_float(
            static_cast<Bf16>(first_word(output)[std::ptrdiff_t{input} * lanes] >> shift_of(output)));
    }

    std::uint32_t* first_word(int output) const {
        return static_cast<std::uint32_t*>(memory.get()) +
               std::ptrdiff_t{output / (2 * lanes)} * inputs * lanes + output % lanes;
    }
    unsigned shift_of(int output) const { return output / lanes % 2 * 16; }

    int lanes;
    int panels;
    int least_exponent = 0xff;  ///< biased, of the weights that are not zero
    std::shared_ptr<void> memory;
};

}  // namespace isoprobe::kernels
