// The instructions that C++ has no word for. The emulator in the tests brings its own.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#ifdef __CUDACC__
__device__ inline void mma_m16n8k16(float (&sums)[4], uint4 a, std::uint32_t b_low, std::uint32_t b_high) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b_low), "r"(b_high));
}

__device__ inline std::uint32_t shared_address(const void* pointer) {
    return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Four 8 × 8 matrices of bf16. Lanes 8m to 8m + 7 name the rows of matrix m, and each lane gets the pair
/// `lane % 4` of the row `lane / 4` of each.
__device__ inline uint4 load_four_matrices(const uint4* shared_row) {
    uint4 pairs;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(pairs.x), "=r"(pairs.y), "=r"(pairs.z), "=r"(pairs.w)
                 : "r"(shared_address(shared_row))
                 : "memory");
    return pairs;
}

/// The bytes arrive at any time before this thread has waited for their group.
__device__ inline void start_copy(uint4* shared, const uint4* global) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(shared)),
                 "l"(__cvta_generic_to_global(global))
                 : "memory");
}

__device__ inline void close_copy_group() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int NewestGroups>
__device__ void wait_for_copies_except() {
    asm volatile("cp.async.wait_group %0;" ::"n"(NewestGroups) : "memory");
}

/// As many bytes as the launch asked for.
__device__ inline uint4* block_memory() {
    extern __shared__ __align__(128) uint4 memory[];
    return memory;
}
#endif
