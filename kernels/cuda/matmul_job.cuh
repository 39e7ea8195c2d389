// What both invariant matmuls are given, and what they do with their sums.
#pragma once

#include "kernels/cuda/packed_matrix.cuh"
#include "kernels/cuda/rotation.cuh"

namespace isoprobe::kernels::cuda {

struct Matmul {
    /// The last two are fused with the operation that follows, and need weights that are paired for it.
    enum class Finish { Store, Activate, Rotate };

    Rows in;
    int rows;
    const uint4* packed;
    int outputs;
    Pairing pairing;
    void* out;
    Precision precision;
    Write write = Write::Replace;
    Finish finish = Finish::Store;
    Rotation rotation{};

    __device__ int steps() const { return in.width / mma_inputs; }
    __device__ int run_steps() const { return run_length(in.width) / mma_inputs; }

    __device__ void finish_pair(int token, int pair, float first, float second) const {
        const int output = pairing.first_output(pair);
        if (token >= rows || output >= outputs) return;
        if (finish == Finish::Activate) {
            Rows{static_cast<Bf16*>(out), pairing.distance}[token][output] =
                to_bf16(gated_silu(round_to_bf16(first), round_to_bf16(second)));
        } else if (finish == Finish::Rotate) {
            rotation.rotate_and_store(token, pair / pairing.distance, pair % pairing.distance,
                                      rotation.biased(output, round_to_bf16(first)),
                                      rotation.biased(output + pairing.distance, round_to_bf16(second)));
        } else {
            store(token, output, first);
            if (output + pairing.distance < outputs) store(token, output + pairing.distance, second);
        }
    }

    __device__ void store(int token, int output, float sum) const {
        const std::ptrdiff_t index = std::ptrdiff_t{token} * outputs + output;
        if (precision == Precision::Float32) {
            static_cast<float*>(out)[index] = sum;
            return;
        }
        Bf16& value = static_cast<Bf16*>(out)[index];
        value =
            to_bf16(projected(sum, write == Write::AddToResidual ? to_float(value) : 0, precision, write));
    }
};

/// The token of `sums[i]` and `sums[i + 2]` within mma's tile. They are the pair `lane / 4`.
__device__ inline int token_in_tile(int lane, int i) {
    return lane % 4 * 2 + i;
}

}  // namespace isoprobe::kernels::cuda
