#include "kernels/model/model.h"

#include <algorithm>
#include <stdexcept>

namespace isoprobe::kernels {

Model::Model(const ModelConfig& config, const WeightSource& weights, std::unique_ptr<Backend> backend,
             const Capacity& capacity)
    : config_(config), capacity_(capacity), backend_(std::move(backend)) {
    validate(config);
    load(weights);
    rope_ = backend_->make_tensor(config.context, config.head_dim, Precision::Bfloat16);
    backend_->write(*rope_, rope_table(config));
    cache_ = backend_->make_cache(config, capacity.pages);

    const auto activations = [&](int width) {
        return backend_->make_tensor(capacity.rows, width, Precision::Bfloat16);
    };
    residual_ = activations(config.hidden);
    normed_ = activations(config.hidden);
    qkv_ = activations(config.qkv_width());
    attended_ = activations(config.query_width());
    gate_up_ = activations(2 * config.mlp);
    activated_ = activations(config.mlp);
    last_hidden_ = activations(config.hidden);
    logits_ = backend_->make_tensor(capacity.logit_rows, config.vocabulary, Precision::Float32);
}

void Model::load(const WeightSource& weights) {
    const int hidden = config_.hidden;
    const auto vector = [&](const std::vector<std::pair<std::string, int>>& parts) {
        std::vector<float> joined;
        for (const auto& [name, size] : parts)
            std::ranges::copy(to_floats(weights(name, {size})), std::back_inserter(joined));
        auto tensor = backend_->make_tensor(1, static_cast<int>(joined.size()), Precision::Bfloat16);
        backend_->write(*tensor, joined);
        return tensor;
    };
    const auto gain = [&](const std::string& name) { return vector({{name + ".weight", hidden}}); };
    // Projections that share an input are stacked into one matrix.
    const auto matrix = [&](const std::vector<std::pair<std::string, int>>& parts, int inputs,
                            int pair_distance = 0) {
        std::vector<Bf16> stacked;
        for (const auto& [name, outputs] : parts) {
            const std::vector<Bf16> part = weights(name + ".weight", {outputs, inputs});
            stacked.insert(stacked.end(), part.begin(), part.end());
        }
        const auto outputs = static_cast<int>(stacked.size() / inputs);
        return pair_distance == 0 ? backend_->make_matrix(stacked, outputs, inputs)
                                  : backend_->make_paired_matrix(stacked, outputs, inputs, pair_distance);
    };

    embedding_ = matrix({{"model.embed_tokens", config_.vocabulary}}, hidden);
    for (int index = 0; index < config_.layers; ++index) {
        const std::string prefix = "model.layers." + std::to_string(index) + ".";
        Layer& layer = layers_.emplace_back();
        layer.attention_gain = gain(prefix + "input_layernorm");
        layer.qkv = matrix({{prefix + "self_attn.q_proj", config_.query_width()},
                            {prefix + "self_attn.k_proj", config_.kv_width()},
                            {prefix + "self_attn.v_proj", config_.kv_width()}},
                           hidden, config_.head_dim / 2);
        if (config_.qkv_bias) {
            layer.heads.bias = vector({{prefix + "self_attn.q_proj.bias", config_.query_width()},
                                       {prefix + "self_attn.k_proj.bias", config_.kv_width()},
                                       {prefix + "self_attn.v_proj.bias", config_.kv_width()}});
        }
        if (config_.head_norm) {
            layer.heads.gains = vector({{prefix + "self_attn.q_norm.weight", config_.head_dim},
                                        {prefix + "self_attn.k_norm.weight", config_.head_dim}});
        }
        layer.attention_out = matrix({{prefix + "self_attn.o_proj", hidden}}, config_.query_width());
        layer.mlp_gain = gain(prefix + "post_attention_layernorm");
        layer.gate_up =
            matrix({{prefix + "mlp.gate_proj", config_.mlp}, {prefix + "mlp.up_proj", config_.mlp}}, hidden,
                   config_.mlp);
        layer.down = matrix({{prefix + "mlp.down_proj", hidden}}, config_.mlp);
    }
    final_gain_ = gain("model.norm");
    if (!config_.tied_embedding) output_ = matrix({{"lm_head", config_.vocabulary}}, hidden);
}

void Model::check(const Batch& batch) const {
    const auto all_below = [](const std::vector<std::int32_t>& values, int limit) {
        return std::ranges::all_of(values, [&](int value) { return value >= 0 && value < limit; });
    };
    if (batch.rows() > capacity_.rows || std::ssize(batch.logit_rows) > capacity_.logit_rows) {
        throw std::invalid_argument("the batch is larger than the model's capacity");
    }
    if (!all_below(batch.tokens, config_.vocabulary) || !all_below(batch.positions, config_.context) ||
        !all_below(batch.pages, capacity_.pages)) {
        throw std::invalid_argument("the batch has a token, position or page out of range");
    }
}

void Model::forward(const Batch& batch, const TraceHook& trace) {
    check(batch);
    Backend& backend = *backend_;
    int rows = batch.rows();
    int index = -1;
    const auto done = [&](std::string_view operation, const Tensor& result) {
        if (trace) trace({index, operation, result.width, backend.read(result, rows)});
    };

    const auto normed_by = [&](const Tensor& gain) {
        return NormedRows{*residual_, rows, gain, config_.norm_epsilon, *normed_};
    };

    backend.begin_pass(batch);
    backend.embed(*embedding_, *residual_);
    done("embedding", *residual_);
    for (index = 0; index < config_.layers; ++index) {
        const Layer& layer = layers_[index];
        if (trace) {
            backend.rms_norm(*residual_, rows, *layer.attention_gain, config_.norm_epsilon, *normed_);
            done("attention norm", *normed_);
            backend.project(*normed_, rows, *layer.qkv, Write::Replace, *qkv_);
            done("qkv matmul", *qkv_);
            backend.rotate_and_cache(*qkv_, layer.heads, *rope_, *cache_, index);
            done("rope", *qkv_);
        } else {
            backend.project_and_rotate(normed_by(*layer.attention_gain), *layer.qkv, *qkv_, layer.heads,
                                       *rope_, *cache_, index);
        }
        backend.attend(*qkv_, *cache_, index, *attended_);
        done("attention", *attended_);
        backend.project(*attended_, rows, *layer.attention_out, Write::AddToResidual, *residual_);
        done("attention output matmul", *residual_);
        if (trace) {
            backend.rms_norm(*residual_, rows, *layer.mlp_gain, config_.norm_epsilon, *normed_);
            done("mlp norm", *normed_);
            backend.project(*normed_, rows, *layer.gate_up, Write::Replace, *gate_up_);
            done("gate and up matmul", *gate_up_);
            backend.activate(*gate_up_, *activated_);
            done("activation", *activated_);
        } else {
            backend.project_and_activate(normed_by(*layer.mlp_gain), *layer.gate_up, *gate_up_, *activated_);
        }
        backend.project(*activated_, rows, *layer.down, Write::AddToResidual, *residual_);
        done("down matmul", *residual_);
    }

    rows = logit_rows_ = static_cast<int>(batch.logit_rows.size());
    if (rows == 0) return;
    backend.gather_logit_rows(*residual_, *last_hidden_);
    backend.rms_norm(*last_hidden_, rows, *final_gain_, config_.norm_epsilon, *normed_);
    done("final norm", *normed_);
    backend.project(*normed_, rows, output_ ? *output_ : *embedding_, Write::Replace, *logits_);
    done("logits", *logits_);
}

}  // namespace isoprobe::kernels
