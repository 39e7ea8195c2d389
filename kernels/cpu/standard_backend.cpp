#include <algorithm>

#include "kernels/cpu/openblas.h"
#include "kernels/cpu/vector_backend.h"

namespace isoprobe::kernels {
namespace {

/// OpenBLAS has no bf16 matmul for most CPUs, so the same values are held as fp32.
struct FloatMatrix final : HostMatrix {
    FloatMatrix(std::span<const Bf16> weights, int output_count, int input_count)
        : memory(weights.size() * sizeof(float)) {
        outputs = output_count;
        inputs = input_count;
        std::ranges::transform(weights, memory.as<float>(), [](Bf16 value) { return to_float(value); });
    }

    const float* row(int output) const { return memory.as<float>() + std::ptrdiff_t{output} * inputs; }
    float weight(int output, int input) const override { return row(output)[input]; }

    HostMemory memory;
};

class StandardBackend final : public VectorBackend {
public:
    explicit StandardBackend(const CpuOptions& options) : VectorBackend(options) {}

    BackendInfo info() const override {
        return {"standard", "openblas", describe_device() + ", " + blas_.description()};
    }

    std::unique_ptr<Matrix> make_matrix(std::span<const Bf16> weights, int outputs, int inputs) override {
        return std::make_unique<FloatMatrix>(weights, outputs, inputs);
    }

    // Our pool gives each thread a slice of the outputs: OpenBLAS's own threads stall when cores are shared.
    void project(const Tensor& in, int rows, const Matrix& weights, Write write, Tensor& out) override {
        const auto& matrix = static_cast<const FloatMatrix&>(weights);
        const int slice = divide_up(matrix.outputs, threads() * sum_lanes) * sum_lanes;
        pool().run(divide_up(matrix.outputs, slice), [&](int task) {
            const int first = task * slice;
            const int count = std::min(slice, matrix.outputs - first);
            thread_local std::vector<float> sums;
            sums.resize(std::max(sums.size(), static_cast<std::size_t>(rows) * count));
            blas_.multiply(row_of(in, 0), rows, matrix.row(first), count, matrix.inputs, sums.data());
            for (int row = 0; row < rows; ++row) {
                instructions().store_sums(&sums[static_cast<std::size_t>(row) * count], count, out.precision,
                                          write, row_of(out, row) + first);
            }
        });
    }

private:
    int span_size(int keys, int wanted_splits) const override { return span_for_load(keys, wanted_splits); }

    const OpenBlas& blas_ = OpenBlas::get();
};

}  // namespace

std::unique_ptr<Backend> make_standard_cpu_backend(const CpuOptions& options) {
    return std::make_unique<StandardBackend>(options);
}

}  // namespace isoprobe::kernels
