// Stands in for CUDA's header, so that kernels/cuda compiles as plain C++ and its own source runs on a CPU.
// It shows that the indexing and the order of sums are right if the hardware is as modelled.
// It shows nothing about the hardware, nvcc, or speed.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>

#define __global__ static
#define __device__
#define __forceinline__
#define __launch_bounds__(...)
#define __shared__ static  // blocks run one after another
#define CUDART_VERSION 12000

struct dim3 {
    dim3(unsigned first = 1, unsigned second = 1, unsigned third = 1) : x(first), y(second), z(third) {}
    unsigned x, y, z;
};
struct alignas(16) uint4 {
    std::uint32_t x, y, z, w;
};
struct alignas(8) float2 {
    float x, y;
};
extern dim3 threadIdx, blockIdx, gridDim;
using std::min;

void __syncthreads();
/// With the register layout of mma.sync for bf16, and the tensor-core model for its sums.
void mma_m16n8k16(float (&sums)[4], uint4 a, std::uint32_t b_low, std::uint32_t b_high);

uint4 load_four_matrices(const uint4* shared_row);

/// The target is spoilt at once, and gets its bytes only at the wait. So the copy is both as early and as
/// late as the hardware may make it.
void start_copy(uint4* shared, const uint4* global);
void close_copy_group();
void finish_copies_except(std::size_t newest_groups);
template <int NewestGroups>
void wait_for_copies_except() {
    finish_copies_except(NewestGroups);
}
/// It is full of NaNs when a block starts.
uint4* block_memory();

template <class T>
T __ldcs(const T* address) {
    return *address;
}

inline std::uint32_t atomicAdd(std::uint32_t* sum, std::uint32_t value) {
    return (*sum += value) - value;
}

inline std::uint64_t __umul64hi(std::uint64_t a, std::uint64_t b) {
    return static_cast<std::uint64_t>(__extension__ static_cast<unsigned __int128>(a) * b >> 64U);
}

enum cudaError_t {
    cudaSuccess,
    cudaErrorInsufficientDriver,
    cudaErrorStubLibrary,
    cudaErrorNoDevice,
    cudaErrorMemoryAllocation,
    cudaErrorInvalidValue,
    cudaErrorLaunchFailure
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
struct cudaDeviceProp {
    const char* name;
    int major, minor, multiProcessorCount;
};
struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    std::size_t dynamicSmemBytes;
};

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaMalloc(void** memory, std::size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemset(void* memory, int byte, std::size_t bytes);
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total);
cudaError_t cudaGetLastError();
cudaError_t cudaDeviceSynchronize();
cudaError_t run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread);

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel /*kernel*/, cudaFuncAttribute /*attribute*/, int bytes) {
    return bytes <= 99 * 1024 ? cudaSuccess : cudaErrorInvalidValue;
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments... arguments) {
    return run_grid(*config, [&] { kernel(arguments...); });
}
