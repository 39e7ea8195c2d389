#include "kernels/reference/reference_backend.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/model/attention.h"
#include "kernels/model/host_backend.h"
#include "kernels/model/weights.h"

namespace isoprobe::kernels {
namespace {

struct PlainMatrix final : HostMatrix {
    const float* weights_of(int output) const { return &values[static_cast<std::size_t>(output) * inputs]; }
    float weight(int output, int input) const override { return weights_of(output)[input]; }
    std::vector<float> values;
};

float matmul_sum(const TensorCore* core, const float* x, const float* weights, int inputs) {
    float sum = 0;
    if (core == nullptr) {
        for (int i = 0; i < inputs; ++i) sum = std::fma(x[i], weights[i], sum);
        return sum;
    }
    for (int i = 0; i < inputs; i += run_length(inputs))
        sum += tensor_core_dot(*core, x + i, weights + i, std::min(run_length(inputs), inputs - i), 0);
    return sum;
}

/// One key-value head of one sequence in one layer.
struct CachedHead {
    const HostCache& cache;
    const std::int32_t* pages;
    int layer;
    int head;

    float key(int position, int i) const {
        const Bf16* block = cache.keys(pages[position / page_tokens], layer, head);
        return to_float(block[i * page_tokens + position % page_tokens]);
    }
    float value(int position, int i) const {
        const Bf16* block = cache.values(pages[position / page_tokens], layer, head);
        return to_float(block[position % page_tokens * cache.config.head_dim + i]);
    }
};

std::vector<float> attend_span(const float* query, const CachedHead& head, int begin, int end) {
    const int dim = head.cache.config.head_dim;
    std::vector<float> scores;
    for (int position = begin; position < end; ++position) {
        float dot = 0;
        for (int i = 0; i < dim; ++i) dot = std::fma(query[i], head.key(position, i), dot);
        scores.push_back(dot * head.cache.config.score_scale());
    }
    const float peak = *std::ranges::max_element(scores);
    std::vector<float> partial(partial_size(dim));
    std::array<float, sum_lanes> totals{};
    for (int position = begin; position < end; ++position) {
        const float weight = exponential(scores[position - begin] - peak);
        totals[position % sum_lanes] += weight;
        for (int i = 0; i < dim; ++i) partial[i] = std::fma(weight, head.value(position, i), partial[i]);
    }
    partial[dim] = peak;
    partial[dim + 1] = fold_lanes(totals.data());
    return partial;
}

class ReferenceBackend final : public HostBackend {
public:
    explicit ReferenceBackend(const TensorCore* core) : HostBackend(1, scalar_relative_odds), core_(core) {}

    BackendInfo info() const override {
        return {"invariant", core_ ? core_->name : "fma", "cpu, scalar reference"};
    }

    std::unique_ptr<Matrix> make_matrix(std::span<const Bf16> weights, int outputs, int inputs) override {
        auto matrix = std::make_unique<PlainMatrix>();
        matrix->outputs = outputs;
        matrix->inputs = inputs;
        matrix->values = to_floats(weights);
        return matrix;
    }

    void rms_norm(const Tensor& in, int rows, const Tensor& gain, float epsilon, Tensor& out) override {
        for (int row = 0; row < rows; ++row) {
            const float* x = row_of(in, row);
            const float inverse = inverse_rms(sum_of_squares(x, in.width), in.width, epsilon);
            for (int i = 0; i < in.width; ++i)
                row_of(out, row)[i] = normalised(x[i], inverse, row_of(gain, 0)[i]);
        }
    }

    void project(const Tensor& in, int rows, const Matrix& weights, Write write, Tensor& out) override {
        const auto& matrix = static_cast<const PlainMatrix&>(weights);
        for (int row = 0; row < rows; ++row) {
            const float* x = row_of(in, row);
            float* y = row_of(out, row);
            for (int output = 0; output < matrix.outputs; ++output) {
                const float sum = matmul_sum(core_, x, matrix.weights_of(output), matrix.inputs);
                y[output] = projected(sum, y[output], out.precision, write);
            }
        }
    }

    void attend(const Tensor& qkv, const KvCache& cache, int layer, Tensor& out) override {
        const ModelConfig& config = cache.config;
        for (int row = 0; row < batch().rows(); ++row) {
            const int keys = batch().positions[row] + 1;
            for (int head = 0; head < config.heads; ++head) {
                const CachedHead cached{static_cast<const HostCache&>(cache), batch().page_table(row), layer,
                                        head / config.heads_per_kv()};
                const int offset = head * config.head_dim;
                const float* query = row_of(qkv, row) + offset;
                std::vector<float> merged = attend_span(query, cached, 0, std::min(keys, attention_span));
                for (int begin = attention_span; begin < keys; begin += attention_span) {
                    const auto next =
                        attend_span(query, cached, begin, std::min(keys, begin + attention_span));
                    merge_partial(merged.data(), next.data(), config.head_dim);
                }
                finish_partial(merged.data(), config.head_dim, row_of(out, row) + offset);
            }
        }
    }

    void activate(const Tensor& gate_up, int rows, Tensor& out) override {
        for (int row = 0; row < rows; ++row) {
            const float* gate = row_of(gate_up, row);
            for (int i = 0; i < out.width; ++i)
                row_of(out, row)[i] = gated_silu(gate[i], gate[out.width + i]);
        }
    }

private:
    const TensorCore* core_;
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend(const TensorCore* core) {
    return std::make_unique<ReferenceBackend>(core);
}

}  // namespace isoprobe::kernels
