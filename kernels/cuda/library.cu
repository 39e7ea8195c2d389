#include <chrono>

#include "kernels/cuda/backend.cuh"
#include "kernels/cuda/gpu.h"
#include "kernels/cuda/mma_steps.cuh"

namespace isoprobe::kernels::cuda {
namespace {

cudaDeviceProp first_device() {
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaErrorInsufficientDriver || error == cudaErrorStubLibrary) {
        throw std::runtime_error("there is no NVIDIA driver for CUDA " +
                                 std::to_string(CUDART_VERSION / 1000));
    }
    if (error == cudaErrorNoDevice) throw std::runtime_error("the NVIDIA driver finds no GPU");
    check(error);
    cudaDeviceProp device{};
    check(cudaGetDeviceProperties(&device, 0));
    return device;
}

class CudaGpu final : public Gpu {
public:
    CudaGpu() : device_(first_device()) {
        if (device_.major < 8) throw std::runtime_error(model() + " is too old: the kernels need 8.0");
    }

    std::string description() const override { return "cuda, " + model(); }

    std::unique_ptr<Backend> make_invariant_backend(const TensorCore& family,
                                                    Spreading spreading) const override {
        return std::make_unique<CudaBackend>(BackendInfo{"invariant", family.name, description()},
                                             spreading == Spreading::Never ? 0 : device_.multiProcessorCount);
    }

    std::unique_ptr<Backend> make_standard_backend() const override {
        return std::make_unique<CudaBackend>(BackendInfo{"standard", "cublas", description()},
                                             device_.multiProcessorCount);
    }

    float mma_chain(std::span<const Bf16> a, std::span<const Bf16> b, float accumulator) const override {
        return run_mma_chain(a, b, accumulator);
    }

    double memory_gb_per_s(std::size_t bytes) const override {
        DeviceMemory from, to;
        from.upload<Bf16>(seeded_values(1, bytes / sizeof(Bf16), 1));
        to.reserve(bytes);
        std::chrono::duration<double> fastest = std::chrono::hours(1);
        for (int repeat = 0; repeat < 10; ++repeat) {
            const auto start = std::chrono::steady_clock::now();
            check(cudaMemcpy(to.as<void>(), from.as<void>(), bytes, cudaMemcpyDeviceToDevice));
            check(cudaDeviceSynchronize());
            fastest =
                std::min<std::chrono::duration<double>>(fastest, std::chrono::steady_clock::now() - start);
        }
        return 2 * static_cast<double>(bytes) / 1e9 / fastest.count();
    }

private:
    std::string model() const {
        return std::string(device_.name) + " of compute capability " + std::to_string(device_.major) + "." +
               std::to_string(device_.minor);
    }

    cudaDeviceProp device_;
};

}  // namespace
}  // namespace isoprobe::kernels::cuda

const isoprobe::kernels::Gpu* isoprobe_open_gpu() {
    static const isoprobe::kernels::cuda::CudaGpu gpu;
    return &gpu;
}
