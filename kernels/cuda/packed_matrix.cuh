// The layout of the invariant kernels' weights. Each 16 × 16 tile is in the order of mma's registers, so a
// thread reads its share with one 16-byte load.
#pragma once

#include <cstring>

#include "kernels/cuda/runtime.cuh"
#include "kernels/replay/tensor_core.h"

namespace isoprobe::kernels::cuda {

inline constexpr int tile_outputs = 16;
inline constexpr int tile_tokens = 8;
inline constexpr int tile_pairs = tile_outputs / 2;
/// A matrix is padded with zeros to a multiple of this many outputs.
inline constexpr int block_outputs = 128;

/// Rows r and r + 8 of a tile hold two outputs that are `distance` apart. One thread then has both sums that
/// RoPE or the activation joins.
struct Pairing {
    int distance = tile_pairs;

    ISOPROBE_INLINE int first_output(int pair) const {
        return pair / distance * 2 * distance + pair % distance;
    }
    ISOPROBE_INLINE int row_of(int output) const {
        const int pair = output / (2 * distance) * distance + output % distance;
        return pair / tile_pairs * tile_outputs + output / distance % 2 * tile_pairs + pair % tile_pairs;
    }
};

ISOPROBE_INLINE std::ptrdiff_t packed_index(int row, int input, int inputs) {
    const std::ptrdiff_t tile =
        std::ptrdiff_t{row / tile_outputs} * (inputs / mma_inputs) + input / mma_inputs;
    const int lane = row % 8 * 4 + input % 8 / 2;
    const int word = row % tile_outputs / 8 + input % mma_inputs / 8 * 2;
    return ((tile * warp_threads + lane) * 4 + word) * 2 + input % 2;
}

inline std::vector<Bf16> pack(std::span<const Bf16> weights, int outputs, int inputs, Pairing pairing) {
    std::vector<Bf16> packed(std::size_t{block_outputs} * divide_up(outputs, block_outputs) * inputs);
    const Bf16* next = weights.data();
    for (int output = 0; output < outputs; ++output) {
        Bf16* tile = &packed[packed_index(pairing.row_of(output), 0, inputs)];
        for (int step = 0; step < inputs / mma_inputs;
             ++step, tile += std::ptrdiff_t{tile_outputs} * mma_inputs) {
            for (int input = 0; input < mma_inputs; input += 2, next += 2)
                std::memcpy(tile + packed_index(0, input, mma_inputs), next, 2 * sizeof(Bf16));
        }
    }
    return packed;
}

}  // namespace isoprobe::kernels::cuda
