#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace isoprobe::kernels::cuda {

inline constexpr int block_threads = 256;

inline void check(cudaError_t error) {
    if (error != cudaSuccess)
        throw std::runtime_error(std::string("CUDA failed: ") + cudaGetErrorString(error));
}

/// Everything goes to the default stream, so work runs in order and a copy to the host waits for it.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, int threads, Arguments... arguments) {
    cudaLaunchConfig_t config{};
    config.gridDim = blocks;
    config.blockDim = dim3(threads);
    check(cudaLaunchKernelEx(&config, kernel, arguments...));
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

}  // namespace isoprobe::kernels::cuda
