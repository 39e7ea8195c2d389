#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/model/backend.h"

namespace isoprobe::kernels::cuda {

inline constexpr int warp_threads = 32;
inline constexpr int block_threads = 256;
/// What a block may have on every supported GPU.
inline constexpr std::size_t most_shared_bytes = std::size_t{99} * 1024;

inline void check(cudaError_t error) {
    if (error != cudaSuccess) throw DeviceFailure(std::string("CUDA failed: ") + cudaGetErrorString(error));
}

/// Everything goes to the default stream, so work runs in order and a copy to the host waits for it.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, int threads, Arguments... arguments) {
    cudaLaunchConfig_t config{};
    config.gridDim = blocks;
    config.blockDim = dim3(threads);
    check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

/// For a kernel of `block_threads` that uses `block_memory`.
template <auto Kernel, class... Arguments>
void launch_with_memory(dim3 blocks, std::size_t shared_bytes, Arguments... arguments) {
    static const cudaError_t allowed =
        cudaFuncSetAttribute(Kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared_bytes);
    check(allowed);
    cudaLaunchConfig_t config{};
    config.gridDim = blocks;
    config.blockDim = dim3(block_threads);
    config.dynamicSmemBytes = shared_bytes;
    check(cudaLaunchKernelEx(&config, Kernel, arguments...));
}

/// Not zeroed.
class DeviceMemory {
public:
    /// Makes room for `bytes`. What it held is lost if it has to grow.
    void reserve(std::size_t bytes) {
        if (bytes <= bytes_) return;
        memory_.reset();
        bytes_ = 0;
        void* memory = nullptr;
        const cudaError_t error = cudaMalloc(&memory, bytes);
        if (error == cudaErrorMemoryAllocation) {
            cudaGetLastError();  // or cuBLAS would take it for its own
            throw std::runtime_error(
                "the GPU is out of memory: it has no room for " + std::to_string(bytes / 1'000'000 + 1) +
                " MB more. Lower --cache-tokens, or use a smaller model or --device cpu");
        }
        check(error);
        memory_.reset(memory);
        bytes_ = bytes;
    }

    template <class T>
    T* as() const {
        return static_cast<T*>(memory_.get());
    }

    template <class T>
    void upload(std::span<const T> values) {
        reserve(values.size_bytes());
        check(cudaMemcpy(memory_.get(), values.data(), values.size_bytes(), cudaMemcpyHostToDevice));
    }

    template <class T>
    std::vector<T> download(std::size_t count) const {
        std::vector<T> values(count);
        check(cudaMemcpy(values.data(), memory_.get(), count * sizeof(T), cudaMemcpyDeviceToHost));
        return values;
    }

private:
    std::unique_ptr<void, cudaError_t (*)(void*)> memory_{nullptr, cudaFree};
    std::size_t bytes_ = 0;
};

/// For spreading a small job over the whole device. The kernels do without it where it is too small.
struct Workspace {
    static constexpr std::size_t bytes_each = std::size_t{256} * 1024;

    /// With 0, nothing is spread.
    explicit Workspace(int count) : multiprocessors(count) { memory.reserve(bytes_each * count); }
    bool holds(std::size_t bytes) const { return bytes <= bytes_each * multiprocessors; }

    int multiprocessors;
    DeviceMemory memory;
};

}  // namespace isoprobe::kernels::cuda
