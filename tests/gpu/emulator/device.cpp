// The emulated device's memory, properties and cuBLAS.
#include "tests/gpu/emulator/device.h"

#include <cuda_runtime.h>

#include <cstring>
#include <map>

#include "kernels/cuda/cublas.h"

using isoprobe::testing::emulated_gpu;
using isoprobe::testing::is_on_device;

namespace {

std::map<const char*, std::size_t, std::greater<>> allocations;

}  // namespace

bool isoprobe::testing::is_on_device(const void* address, std::size_t bytes) {
    const auto* start = static_cast<const char*>(address);
    const auto found = allocations.lower_bound(start);
    return found != allocations.end() && start + bytes <= found->first + found->second;
}

const char* cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorLaunchFailure ? "a kernel faulted, or its threads diverged" : "invalid value";
}

cudaError_t cudaGetDeviceCount(int* count) {
    *count = 1;
    if (emulated_gpu() == "driverless") return cudaErrorInsufficientDriver;
    return emulated_gpu() == "absent" ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
    *properties = {"an emulated GPU", emulated_gpu() == "old" ? 7 : 8, 0, 20};
    return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
    if (emulated_gpu() == "small" && bytes > 50'000'000) return cudaErrorMemoryAllocation;
    *memory = std::memset(std::malloc(bytes), 0xff, bytes);  // NaNs, so that reading before writing shows
    allocations[static_cast<char*>(*memory)] = bytes;
    return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
    allocations.erase(static_cast<char*>(memory));
    std::free(memory);
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
    if (bytes == 0) return cudaSuccess;
    if (is_on_device(to, bytes) == (kind == cudaMemcpyDeviceToHost) ||
        is_on_device(from, bytes) == (kind == cudaMemcpyHostToDevice)) {
        return cudaErrorInvalidValue;
    }
    std::memcpy(to, from, bytes);
    return cudaSuccess;
}

cudaError_t cudaMemset(void* memory, int byte, std::size_t bytes) {
    if (!is_on_device(memory, bytes)) return cudaErrorInvalidValue;
    std::memset(memory, byte, bytes);
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
    *free = *total = 40'000'000;
    return cudaSuccess;
}

cudaError_t cudaGetLastError() {
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
    return cudaSuccess;
}

std::function<void(const isoprobe::kernels::cuda::Gemm&)> isoprobe::kernels::cuda::open_cublas() {
    return [](const Gemm& gemm) {
        for (std::ptrdiff_t index = 0; index < std::ptrdiff_t{gemm.m} * gemm.n; ++index) {
            const Bf16* a = gemm.a + index % gemm.m * gemm.k;
            const Bf16* b = gemm.b + index / gemm.m * gemm.k;
            float sum = 0;
            for (int i = 0; i < gemm.k; ++i) sum += to_float(a[i]) * to_float(b[i]);
            if (gemm.precision == Precision::Float32) {
                float& c = static_cast<float*>(gemm.c)[index];
                c = gemm.beta == 0 ? sum : sum + gemm.beta * c;
            } else {
                Bf16& c = static_cast<Bf16*>(gemm.c)[index];
                c = to_bf16(gemm.beta == 0 ? sum : sum + gemm.beta * to_float(c));
            }
        }
    };
}
