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
#define __launch_bounds__(threads)
#define __shared__ static  // blocks run one after another
#define CUDART_VERSION 12000

struct dim3 {
    dim3(unsigned first = 1, unsigned second = 1, unsigned third = 1) : x(first), y(second), z(third) {}
    unsigned x, y, z;
};
struct alignas(16) uint4 {
    std::uint32_t x, y, z, w;
};
extern dim3 threadIdx, blockIdx, gridDim;
using std::min;

void __syncthreads();
/// With the register layout of mma.sync for bf16, and the tensor-core model for its sums.
void mma_m16n8k16(float (&sums)[4], uint4 a, std::uint32_t b_low, std::uint32_t b_high);

template <class T>
T __ldg(const T* address) {
    return *address;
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
struct cudaDeviceProp {
    const char* name;
    int major, minor, multiProcessorCount;
};
struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
};

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaMalloc(void** memory, std::size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaDeviceSynchronize();
cudaError_t run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread);

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments... arguments) {
    return run_grid(*config, [&] { kernel(arguments...); });
}
