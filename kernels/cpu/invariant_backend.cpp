#include <algorithm>
#include <atomic>

#include "kernels/cpu/panel_matrix.h"
#include "kernels/cpu/vector_backend.h"

namespace isoprobe::kernels {
namespace {

class InvariantBackend final : public VectorBackend {
public:
    explicit InvariantBackend(const CpuOptions& options) : VectorBackend(options) {}

    BackendInfo info() const override { return {"invariant", "fma", describe_device()}; }

    std::unique_ptr<Matrix> make_matrix(std::span<const Bf16> weights, int outputs, int inputs) override {
        return std::make_unique<PanelMatrix>(weights, outputs, inputs, instructions().lanes, weights_);
    }

    void project(const Tensor& in, int rows, const Matrix& weights, Write write, Tensor& out) override {
        const auto& matrix = static_cast<const PanelMatrix&>(weights);
        // A task starts with a cold cache, so only long jobs are cut finer than one task a thread.
        constexpr std::int64_t products_per_task = 1 << 23;
        const std::int64_t products = std::int64_t{rows} * matrix.outputs * matrix.inputs;
        const auto per_thread = std::clamp<std::int64_t>(products / threads() / products_per_task, 1, 4);
        const int tasks = std::min(matrix.panels, threads() * static_cast<int>(per_thread));
        const std::uint32_t* pairs = paired(in, rows, matrix);
        pool().run(tasks, [&](int task) {
            instructions().matmul({row_of(in, 0), rows, matrix.inputs, matrix.outputs, matrix.first_word(0),
                                   matrix.panels * task / tasks, matrix.panels * (task + 1) / tasks,
                                   row_of(out, 0), out.precision, write, pairs});
        });
    }

private:
    /// Null where that would not pay, or could change a bit.
    const std::uint32_t* paired(const Tensor& in, int rows, const PanelMatrix& matrix) {
        constexpr int fewest_rows = 4;  // with fewer, the memory is the limit
        if (instructions().pair_inputs == nullptr || rows < fewest_rows ||
            matrix.inputs % (2 * matrix.lanes) != 0)
            return nullptr;
        const std::size_t words = matrix.inputs / 2;
        pairs_.resize(std::max(pairs_.size(), rows * words));
        std::atomic<bool> all_fit = true;
        for_each_row(rows, [&](int row) {
            if (!instructions().pair_inputs(row_of(in, row), matrix.inputs, matrix.least_safe_exponent(),
                                            &pairs_[row * words]))
                all_fit = false;
        });
        return all_fit ? pairs_.data() : nullptr;
    }

    HostArena weights_;
    std::vector<std::uint32_t> pairs_;
};

}  // namespace

std::unique_ptr<Backend> make_invariant_cpu_backend(const CpuOptions& options) {
    return std::make_unique<InvariantBackend>(options);
}

}  // namespace isoprobe::kernels
