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
    if (config.experts.count == 0) return;
    router_logits_ = backend_->make_tensor(capacity.rows, config.experts.count, Precision::Float32);
    expert_rows_ = activations(config.hidden);
    expert_sums_ = backend_->make_tensor(capacity.rows, config.hidden, Precision::Float32);
}

std::vector<Model::Mlp> Model::load_stacked_experts(const WeightSource& weights, const std::string& prefix) {
    const int hidden = config_.hidden, mlp = config_.mlp, count = config_.experts.count;
    const std::vector<Bf16> gate_up = weights(prefix + "input_linear.weight", {count, 2 * mlp, hidden});
    const std::vector<Bf16> down = weights(prefix + "output_linear.weight", {count, hidden, mlp});
    std::vector<Mlp> experts(count);
    for (std::size_t expert = 0, size = down.size() / count; expert < experts.size(); ++expert)
        experts[expert] = {
            backend_->make_matrix(std::span(gate_up).subspan(2 * size * expert, 2 * size), 2 * mlp, hidden),
            backend_->make_matrix(std::span(down).subspan(size * expert, size), hidden, mlp)};
    return experts;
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

    const auto mlp = [&](const std::string& name) {
        return Mlp{
            matrix({{name + "gate_proj", config_.mlp}, {name + "up_proj", config_.mlp}}, hidden, config_.mlp),
            matrix({{name + "down_proj", hidden}}, config_.mlp)};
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
        const Experts& experts = config_.experts;
        if (experts.count == 0) {
            layer.mlps.push_back(mlp(prefix + "mlp."));
            continue;
        }
        layer.router = matrix(
            {{prefix + (experts.are_stacked ? "block_sparse_moe.router.layer" : "mlp.gate"), experts.count}},
            hidden);
        if (experts.are_stacked) layer.mlps = load_stacked_experts(weights, prefix + "block_sparse_moe.");
        while (std::ssize(layer.mlps) < experts.count)
            layer.mlps.push_back(mlp(prefix + "mlp.experts." + std::to_string(layer.mlps.size()) + "."));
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

void Model::done(std::string_view operation, const Tensor& result) {
    if (*trace_) (*trace_)({layer_, operation, result.width, backend_->read(result, rows_)});
}

void Model::add_block(const Tensor& in, const Matrix& weights) {
    if (config_.scales.residual == 1)
        return backend_->project(in, rows_, weights, Write::AddToResidual, *residual_);
    backend_->project(in, rows_, weights, Write::Replace, *normed_);
    backend_->scale(*normed_, rows_, config_.scales.residual, Write::AddToResidual, *residual_);
}

void Model::run_attention(const Layer& layer) {
    if (*trace_) {
        backend_->rms_norm(*residual_, rows_, *layer.attention_gain, config_.norm_epsilon, *normed_);
        done("attention norm", *normed_);
        backend_->project(*normed_, rows_, *layer.qkv, Write::Replace, *qkv_);
        done("qkv matmul", *qkv_);
        backend_->rotate_and_cache(*qkv_, layer.heads, *rope_, *cache_, layer_);
        done("rope", *qkv_);
    } else {
        backend_->project_and_rotate(normed_by(*layer.attention_gain), *layer.qkv, *qkv_, layer.heads, *rope_,
                                     *cache_, layer_);
    }
    backend_->attend(*qkv_, *cache_, layer_, *attended_);
    done("attention", *attended_);
    add_block(*attended_, *layer.attention_out);
    done("attention output matmul", *residual_);
}

void Model::run_mlp(const Layer& layer) {
    const Mlp& mlp = layer.mlps[0];
    if (*trace_) {
        backend_->rms_norm(*residual_, rows_, *layer.mlp_gain, config_.norm_epsilon, *normed_);
        done("mlp norm", *normed_);
        backend_->project(*normed_, rows_, *mlp.gate_up, Write::Replace, *gate_up_);
        done("gate and up matmul", *gate_up_);
        backend_->activate(*gate_up_, rows_, *activated_);
        done("activation", *activated_);
    } else {
        backend_->project_and_activate(normed_by(*layer.mlp_gain), *mlp.gate_up, *gate_up_, *activated_);
    }
    add_block(*activated_, *mlp.down);
    done("down matmul", *residual_);
}

/// A row's experts are added in the order of their numbers, whichever other rows they have.
void Model::run_experts(const Layer& layer) {
    backend_->rms_norm(*residual_, rows_, *layer.mlp_gain, config_.norm_epsilon, *normed_);
    done("mlp norm", *normed_);
    backend_->project(*normed_, rows_, *layer.router, Write::Replace, *router_logits_);
    done("router matmul", *router_logits_);
    const Routing routing = route_rows(backend_->read(*router_logits_, rows_), config_.experts);
    backend_->begin_experts(routing.rows);
    for (int expert = 0, first = 0; expert < config_.experts.count; first += routing.counts[expert++]) {
        const int count = routing.counts[expert];
        if (count == 0) continue;
        backend_->gather_routed_rows(*normed_, first, count, *expert_rows_);
        backend_->project(*expert_rows_, count, *layer.mlps[expert].gate_up, Write::Replace, *gate_up_);
        backend_->activate(*gate_up_, count, *activated_);
        backend_->project(*activated_, count, *layer.mlps[expert].down, Write::Replace, *expert_rows_);
        backend_->add_routed_rows(*expert_rows_, first, count, *expert_sums_);
    }
    backend_->scale(*expert_sums_, rows_, config_.scales.residual, Write::AddToResidual, *residual_);
    done("experts' matmul", *residual_);
}

void Model::forward(const Batch& batch, const TraceHook& trace) {
    check(batch);
    rows_ = batch.rows();
    layer_ = -1;
    trace_ = &trace;
    backend_->begin_pass(batch);
    backend_->embed(*embedding_, *residual_);
    if (config_.scales.embedding != 1)
        backend_->scale(*residual_, rows_, config_.scales.embedding, Write::Replace, *residual_);
    done("embedding", *residual_);
    for (layer_ = 0; layer_ < config_.layers; ++layer_) {
        const Layer& layer = layers_[layer_];
        run_attention(layer);
        layer.router ? run_experts(layer) : run_mlp(layer);
    }

    rows_ = logit_rows_ = static_cast<int>(batch.logit_rows.size());
    if (rows_ == 0) return;
    backend_->gather_logit_rows(*residual_, *last_hidden_);
    backend_->rms_norm(*last_hidden_, rows_, *final_gain_, config_.norm_epsilon, *normed_);
    done("final norm", *normed_);
    backend_->project(*normed_, rows_, output_ ? *output_ : *embedding_, Write::Replace, *logits_);
    if (config_.scales.logits != 1)
        backend_->scale(*logits_, rows_, config_.scales.logits, Write::Replace, *logits_);
    done("logits", *logits_);
}

}  // namespace isoprobe::kernels
