// Runs recorded steps on the device's tensor cores, to compare the hardware with the model of it.
#pragma once

#include "kernels/cuda/instructions.cuh"
#include "kernels/cuda/runtime.cuh"
#include "kernels/replay/tensor_core.h"

namespace isoprobe::kernels::cuda {

/// One warp. The chain is row 0 and column 0 of mma's tile, and the rest is zero.
__global__ void mma_chain_kernel(const std::uint32_t* a, const std::uint32_t* b, int steps,
                                 float* accumulator) {
    const int lane = threadIdx.x;
    float sums[4] = {lane == 0 ? *accumulator : 0};
    for (int step = 0; step < steps; ++step) {
        const auto pair = [&](const std::uint32_t* pairs, int half) {
            return lane < 4 ? pairs[8 * step + 4 * half + lane] : 0;
        };
        mma_m16n8k16(sums, {pair(a, 0), 0, pair(a, 1), 0}, pair(b, 0), pair(b, 1));
    }
    if (lane == 0) *accumulator = sums[0];
}

inline float run_mma_chain(std::span<const Bf16> a, std::span<const Bf16> b, float accumulator) {
    DeviceMemory first, second, sum;
    first.upload(a);
    second.upload(b);
    sum.upload<float>({&accumulator, 1});
    launch(mma_chain_kernel, 1, warp_threads, first.as<std::uint32_t>(), second.as<std::uint32_t>(),
           static_cast<int>(a.size()) / mma_inputs, sum.as<float>());
    return sum.download<float>(1)[0];
}

}  // namespace isoprobe::kernels::cuda
