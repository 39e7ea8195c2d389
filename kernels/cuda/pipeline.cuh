#pragma once

#include "kernels/cuda/instructions.cuh"

namespace isoprobe::kernels::cuda {

/// Works through `count` slices of data in order, while the next ones are on their way to shared memory.
/// `fetch(slice, buffer)` starts a thread's copies, and `use(slice, buffer)` may read those of all threads.
/// The whole block calls this together, and the buffers are free again when it returns.
template <int Buffers, class Fetch, class Use>
__device__ __forceinline__ void run_pipeline(int count, uint4* buffers, int buffer_size, Fetch fetch,
                                             Use use) {
    // Every turn closes a group, even an empty one, so that the wait can count them.
    const auto start = [&](int slice) {
        if (slice < count) fetch(slice, buffers + std::ptrdiff_t{slice % Buffers} * buffer_size);
        close_copy_group();
    };
#pragma unroll 1
    for (int slice = 0; slice < Buffers - 1; ++slice) start(slice);
#pragma unroll 1
    for (int slice = 0; slice < count; ++slice) {
        wait_for_copies_except<Buffers - 2>();
        __syncthreads();
        start(slice + Buffers - 1);  // into the buffer that the last turn used
        use(slice, buffers + std::ptrdiff_t{slice % Buffers} * buffer_size);
    }
    __syncthreads();
}

}  // namespace isoprobe::kernels::cuda
