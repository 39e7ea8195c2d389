#include <algorithm>

#include "kernels/cpu/vector_backend.h"
#include "kernels/model/attention.h"

namespace isoprobe::kernels {
namespace {

/// See MatmulTask for the layout. The last panel is padded with zeros.
struct PanelMatrix final : HostMatrix {
    PanelMatrix(std::span<const Bf16> weights, int output_count, int input_count, int lane_count)
        : lanes(lane_count),
          panels(divide_up(output_count, 2 * lanes)),
          memory(sizeof(std::uint32_t) * panels * input_count * lanes) {
        outputs = output_count;
        inputs = input_count;
        for (int output = 0; output < outputs; ++output) {
            const Bf16* from = &weights[static_cast<std::size_t>(output) * inputs];
            std::uint32_t* words = first_word(output);
            const unsigned shift = shift_of(output);
            for (std::ptrdiff_t i = 0; i < inputs; ++i) words[i * lanes] |= std::uint32_t{from[i]} << shift;
        }
    }

    float weight(int output, int input) const override {
        return to_float(
            static_cast<Bf16>(first_word(output)[std::ptrdiff_t{input} * lanes] >> shift_of(output)));
    }

    std::uint32_t* first_word(int output) const {
        return memory.as<std::uint32_t>() + std::ptrdiff_t{output / (2 * lanes)} * inputs * lanes +
               output % lanes;
    }
    unsigned shift_of(int output) const { return output / lanes % 2 * 16; }

    int lanes;
    int panels;
    HostMemory memory;
};

class InvariantBackend final : public VectorBackend {
public:
    explicit InvariantBackend(const CpuOptions& options) : VectorBackend(options) {}

    BackendInfo info() const override { return {"invariant", "fma", describe_device()}; }

    std::unique_ptr<Matrix> make_matrix(std::span<const Bf16> weights, int outputs, int inputs) override {
        return std::make_unique<PanelMatrix>(weights, outputs, inputs, instructions().lanes);
    }

    void project(const Tensor& in, int rows, const Matrix& weights, Write write, Tensor& out) override {
        const auto& matrix = static_cast<const PanelMatrix&>(weights);
        // A task starts with a cold cache, so only long jobs are cut finer than one task a thread.
        constexpr std::int64_t products_per_task = 1 << 23;
        const std::int64_t products = std::int64_t{rows} * matrix.outputs * matrix.inputs;
        const auto per_thread = std::clamp<std::int64_t>(products / threads() / products_per_task, 1, 4);
        const int tasks = std::min(matrix.panels, threads() * static_cast<int>(per_thread));
        pool().run(tasks, [&](int task) {
            instructions().matmul({row_of(in, 0), rows, matrix.inputs, matrix.outputs,
                                   matrix.memory.as<std::uint32_t>(), matrix.panels * task / tasks,
                                   matrix.panels * (task + 1) / tasks, row_of(out, 0), out.precision, write});
        });
    }

private:
    int span_size(int /*keys*/, int /*wanted_splits*/) const override { return attention_span; }
};

}  // namespace

std::unique_ptr<Backend> make_invariant_cpu_backend(const CpuOptions& options) {
    return std::make_unique<InvariantBackend>(options);
}

}  // namespace isoprobe::kernels
