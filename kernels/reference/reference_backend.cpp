#include "kernels/reference/reference_backend.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/model/attention.h"
#include "kernels/model/host_backend.h"

namespace isoprobe::kernels {
namespace {

struct PlainMatrix final : HostMatrix {
    float weight(int output, int input) const override {
        return to_float(values[static_cast<std::size_t>(output) * inputs + input]);
    }
    std::vector<Bf16> values;
};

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
        scores.push_back(dot * attention_scale(dim));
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
    ReferenceBackend() : HostBackend(1, scalar_relative_odds) {}

    BackendInfo info() const override { return {"invariant", "fma", "cpu, scalar reference"}; }

    std::unique_ptr<Matrix> make_matrix(std::span<const Bf16> weights, int outputs, int inputs) override {
        auto matrix = std::make_unique<PlainMatrix>();
        matrix->outputs = outputs;
        matrix->inputs = inputs;
        matrix->values.assign(weights.begin(), weights.end());
        return matrix;
    }

    void rms_norm(const Tensor& in, int rows, const Tensor& gain, float epsilon, Tensor& out) override {
        for (int row = 0; row < rows; ++row) {
            const float* x = row_of(in, row);
            std::array<float, sum_lanes> squares{};
            for (int i = 0; i < in.width; ++i) {
                squares[i % sum_lanes] = std::fma(x[i], x[i], squares[i % sum_lanes]);
            }
            const float inverse = inverse_rms(fold_lanes(squares.data()), in.width, epsilon);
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
                float sum = 0;
                for (int i = 0; i < matrix.inputs; ++i) sum = std::fma(x[i], matrix.weight(output, i), sum);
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

    void activate(const Tensor& gate_up, Tensor& out) override {
        for (int row = 0; row < batch().rows(); ++row) {
            const float* gate = row_of(gate_up, row);
            for (int i = 0; i < out.width; ++i)
                row_of(out, row)[i] = gated_silu(gate[i], gate[out.width + i]);
        }
    }
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend() {
    return std::make_unique<ReferenceBackend>();
}

}  // namespace isoprobe::kernels
