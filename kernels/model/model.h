#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "kernels/model/backend.h"
#include "kernels/model/weights.h"

namespace isoprobe::kernels {

struct Capacity {
    int rows = 256;       ///< tokens in one pass
    int logit_rows = 64;  ///< rows of one pass that need logits
    int pages = 2048;     ///< of the KV cache
};

struct TracePoint {
    int layer;  ///< -1 before the first layer, `layers` after the last
    std::string_view operation;
    int width;
    std::span<const float> values;
};
using TraceHook = std::function<void(const TracePoint&)>;

/// The one forward pass, on any backend. Not thread-safe.
class Model {
public:
    Model(const ModelConfig& config, const WeightSource& weights, std::unique_ptr<Backend> backend,
          const Capacity& capacity);

    const ModelConfig& config() const { return config_; }
    const Capacity& capacity() const { return capacity_; }
    BackendInfo backend_info() const { return backend_->info(); }

    /// Runs the batch and fills its pages of the cache. `trace` sees the result of each operation, so none is
    /// then fused.
    void forward(const Batch& batch, const TraceHook& trace = {});
    /// One token for each logit row of the last pass.
    std::vector<Choice> choose(std::span<const Draw> draws) { return backend_->choose(*logits_, draws); }
    /// The last pass's logits, row after row.
    std::vector<float> logits() { return backend_->read(*logits_, logit_rows_); }

private:
    struct Mlp {
        std::unique_ptr<Matrix> gate_up, down;
    };
    struct Layer {
        std::unique_ptr<Tensor> attention_gain, mlp_gain;
        std::unique_ptr<Matrix> qkv, attention_out, router;
        std::vector<Mlp> mlps;  // one, or one for each expert
        HeadParameters heads;
    };

    void load(const WeightSource& weights);
    std::vector<Mlp> load_stacked_experts(const WeightSource& weights, const std::string& prefix);
    void check(const Batch& batch) const;
    void run_attention(const Layer& layer);
    void run_mlp(const Layer& layer);
    void run_experts(const Layer& layer);
    /// Adds the product to the residual.
    void add_block(const Tensor& in, const Matrix& weights);
    NormedRows normed_by(const Tensor& gain) const {
        return {*residual_, rows_, gain, config_.norm_epsilon, *normed_};
    }
    void done(std::string_view operation, const Tensor& result);

    ModelConfig config_;
    Capacity capacity_;
    std::unique_ptr<Backend> backend_;
    std::unique_ptr<Matrix> embedding_, output_;
    std::vector<Layer> layers_;
    std::unique_ptr<Tensor> final_gain_, rope_;
    std::unique_ptr<KvCache> cache_;
    std::unique_ptr<Tensor> residual_, normed_, qkv_, attended_, gate_up_, activated_, last_hidden_, logits_;
    std::unique_ptr<Tensor> router_logits_, expert_rows_, expert_sums_;
    int logit_rows_ = 0;

    // Of the pass that is under way.
    int rows_ = 0, layer_ = 0;
    const TraceHook* trace_ = nullptr;
};

}  // namespace isoprobe::kernels
