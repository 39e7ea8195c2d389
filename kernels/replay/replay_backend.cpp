#include "kernels/replay/replay_backend.h"

#include <algorithm>

#include "kernels/cpu/panel_matrix.h"
#include "kernels/cpu/vector_backend.h"

namespace isoprobe::kernels {
namespace {

class ReplayBackend final : public VectorBackend {
public:
    ReplayBackend(const TensorCore& core, const CpuOptions& options) : VectorBackend(options), core_(core) {}

    BackendInfo info() const override { return {"replay", core_.name, describe_device()}; }

    std::unique_ptr<Matrix> make_matrix(std::span<const Bf16> weights, int outputs, int inputs) override {
        return std::make_unique<PanelMatrix>(weights, outputs, inputs, instructions().lanes, weights_);
    }

    void project(const Tensor& in, int rows, const Matrix& weights, Write write, Tensor& out) override {
        const auto& matrix = static_cast<const PanelMatrix&>(weights);
        exponents_.resize(static_cast<std::size_t>(rows) * in.width);
        std::transform(row_of(in, 0), row_of(in, rows), exponents_.begin(),
                       [](float x) { return aligning_exponent(x); });
        pool().run(divide_up(rows, most_chain_rows) * matrix.panels, [&](int task) {
            const int first_row = task / matrix.panels * most_chain_rows;
            const int count = std::min(most_chain_rows, rows - first_row);
            const int width = 2 * matrix.lanes;
            const int output = task % matrix.panels * width;
            const Block sums = sum_runs({&core_, row_of(in, first_row),
                                         &exponents_[static_cast<std::size_t>(first_row) * in.width], count,
                                         in.width, matrix.first_word(output)});
            for (int row = 0; row < count; ++row) {
                instructions().store_sums(&sums[static_cast<std::size_t>(row) * width],
                                          std::min(width, matrix.outputs - output), out.precision, write,
                                          row_of(out, first_row + row) + output);
            }
        });
    }

private:
    static constexpr std::size_t widest_panel = 32;
    using Block = std::array<float, most_chain_rows * widest_panel>;

    Block sum_runs(ChainTask task) const {
        const int used = task.rows * 2 * instructions().lanes;
        Block total;
        Block run;
        std::fill_n(total.begin(), used, 0.0F);
        task.sums = run.data();
        for (task.begin = 0; task.begin < task.inputs; task.begin = task.end) {
            task.end = std::min(task.inputs, task.begin + run_length(task.inputs));
            std::fill_n(run.begin(), used, 0.0F);
            instructions().tensor_core_chains(task);
            for (int i = 0; i < used; ++i) total[i] += run[i];
        }
        return total;
    }

    const TensorCore& core_;
    HostArena weights_;
    std::vector<std::int32_t> exponents_;
};

}  // namespace

std::unique_ptr<Backend> make_replay_backend(const TensorCore& core, const CpuOptions& options) {
    return std::make_unique<ReplayBackend>(core, options);
}

}  // namespace isoprobe::kernels
