#include "tests/llama_cpp/gguf_file.h"

#include <ggml-cpp.h>

#include <algorithm>
#include <stdexcept>

#include "kernels/check/bench.h"

namespace isoprobe::side_by_side {
namespace {

using kernels::Bf16;

/// A checkpoint rotates each row of a head with the one half a head further on; llama.cpp, with its
/// neighbour.
std::vector<Bf16> with_pairs_adjacent(const std::vector<Bf16>& matrix, const kernels::ModelConfig& shape) {
    std::vector<Bf16> moved;
    for (std::size_t row = 0; row < matrix.size() / shape.hidden; ++row) {
        const std::size_t within = row % shape.head_dim;
        const Bf16* from =
            &matrix[(row - within + within % 2 * shape.head_dim / 2 + within / 2) * shape.hidden];
        moved.insert(moved.end(), from, from + shape.hidden);
    }
    return moved;
}

std::size_t bytes_with_experts(const kernels::ModelConfig& shape) {
    return kernels::weight_bytes(shape) +
           sizeof(Bf16) * 3 * shape.mlp * shape.hidden * shape.layers * shape.experts.count;
}

class GgufWriter {
public:
    GgufWriter(const kernels::ModelConfig& shape, ggml_type type)
        : type_(type), tensors_(ggml_init({2 * bytes_with_experts(shape) + (1U << 24U), nullptr, false})) {
        const std::string family = shape.experts.count > 0 ? "granitemoe" : "llama";
        gguf_set_val_str(file_.get(), "general.architecture", family.c_str());
        gguf_set_val_str(file_.get(), "tokenizer.ggml.model", "none");
        for (const auto& [key, value] : {std::pair{".rope.freq_base", static_cast<float>(shape.rope_theta)},
                                         {".attention.layer_norm_rms_epsilon", shape.norm_epsilon},
                                         {".attention.scale", shape.score_scale()},
                                         {".embedding_scale", shape.scales.embedding},
                                         {".residual_scale", shape.scales.residual},
                                         {".logit_scale", 1 / shape.scales.logits}}) {
            gguf_set_val_f32(file_.get(), (family + key).c_str(), value);
        }
        for (const auto& [key, value] : {std::pair{".block_count", shape.layers},
                                         {".context_length", shape.context},
                                         {".embedding_length", shape.hidden},
                                         {".feed_forward_length", shape.mlp},
                                         {".expert_count", shape.experts.count},
                                         {".expert_used_count", shape.experts.per_token},
                                         {".attention.head_count", shape.heads},
                                         {".attention.head_count_kv", shape.kv_heads},
                                         {".attention.key_length", shape.head_dim},
                                         {".attention.value_length", shape.head_dim},
                                         {".rope.dimension_count", shape.head_dim},
                                         {".vocab_size", shape.vocabulary}}) {
            gguf_set_val_u32(file_.get(), (family + key).c_str(), value);
        }
    }

    void add_floats(const std::string& name, const std::vector<Bf16>& values, int width) {
        ggml_tensor* tensor =
            ggml_new_tensor_2d(tensors_.get(), GGML_TYPE_F32, width, std::ssize(values) / width);
        std::ranges::copy(kernels::to_floats(values), static_cast<float*>(tensor->data));
        add(name, tensor);
    }

    void add_matrix(const std::string& name, const std::vector<Bf16>& values, int inputs, int experts = 1) {
        ggml_tensor* tensor =
            ggml_new_tensor_3d(tensors_.get(), type_, inputs, std::ssize(values) / inputs / experts, experts);
        ggml_get_type_traits(type_)->from_float_ref(kernels::to_floats(values).data(), tensor->data,
                                                    std::ssize(values));
        add(name, tensor);
    }

    void write(const std::string& path) const {
        if (!gguf_write_to_file(file_.get(), path.c_str(), false))
            throw std::runtime_error("cannot write " + path);
    }

private:
    void add(const std::string& name, ggml_tensor* tensor) {
        gguf_add_tensor(file_.get(), ggml_set_name(tensor, (name + ".weight").c_str()));
    }

    ggml_type type_;
    ggml_context_ptr tensors_;
    gguf_context_ptr file_{gguf_init_empty()};
};

void add_qkv(GgufWriter& writer, const std::string& block, const kernels::ModelConfig& shape,
             const kernels::WeightSource& read) {
    const std::array<std::pair<std::string, std::vector<Bf16>>, 3> parts{
        {{"attn_q",
          with_pairs_adjacent(read("self_attn.q_proj", {shape.query_width(), shape.hidden}), shape)},
         {"attn_k", with_pairs_adjacent(read("self_attn.k_proj", {shape.kv_width(), shape.hidden}), shape)},
         {"attn_v", read("self_attn.v_proj", {shape.kv_width(), shape.hidden})}}};
    // One matrix for the three, as the runner has. But llama.cpp sizes its graph by the number of tensors,
    // and with experts that is then too small.
    std::vector<Bf16> joined;
    for (const auto& [name, values] : parts) {
        if (shape.experts.count > 0) writer.add_matrix(block + name, values, shape.hidden);
        joined.insert(joined.end(), values.begin(), values.end());
    }
    if (shape.experts.count == 0) writer.add_matrix(block + "attn_qkv", joined, shape.hidden);
}

void add_experts(GgufWriter& writer, const std::string& block, const kernels::ModelConfig& shape,
                 const kernels::WeightSource& read) {
    const int count = shape.experts.count, hidden = shape.hidden;
    const std::vector<Bf16> both = read("block_sparse_moe.input_linear", {count, 2 * shape.mlp, hidden});
    const std::size_t size = both.size() / count / 2;
    std::array<std::vector<Bf16>, 2> gate_and_up;
    for (std::size_t part = 0; part * size < both.size(); ++part)
        std::copy_n(&both[part * size], size, std::back_inserter(gate_and_up.at(part % 2)));
    writer.add_floats(block + "ffn_gate_inp", read("block_sparse_moe.router.layer", {count, hidden}), hidden);
    writer.add_matrix(block + "ffn_gate_exps", gate_and_up[0], hidden, count);
    writer.add_matrix(block + "ffn_up_exps", gate_and_up[1], hidden, count);
    writer.add_matrix(block + "ffn_down_exps",
                      read("block_sparse_moe.output_linear", {count, hidden, shape.mlp}), shape.mlp, count);
}

}  // namespace

void write_gguf(const std::string& path, const kernels::ModelConfig& shape,
                const kernels::WeightSource& weights, ggml_type type) {
    if (shape.qkv_bias || shape.head_norm || shape.rope_scaling.factor != 1 ||
        (shape.experts.count > 0 && !shape.experts.are_stacked))
        throw std::runtime_error(
            "only Llama and Granite's mixture of experts can be compared: no biases, head norms or RoPE "
            "scaling");
    const int hidden = shape.hidden;
    GgufWriter writer(shape, type);
    writer.add_matrix("token_embd", weights("model.embed_tokens.weight", {shape.vocabulary, hidden}), hidden);
    writer.add_floats("output_norm", weights("model.norm.weight", {hidden}), hidden);
    if (!shape.tied_embedding)
        writer.add_matrix("output", weights("lm_head.weight", {shape.vocabulary, hidden}), hidden);
    for (int layer = 0; layer < shape.layers; ++layer) {
        const auto read = [&](const std::string& name, const std::vector<int>& sizes) {
            return weights("model.layers." + std::to_string(layer) + "." + name + ".weight", sizes);
        };
        const std::string block = "blk." + std::to_string(layer) + ".";
        writer.add_floats(block + "attn_norm", read("input_layernorm", {hidden}), hidden);
        add_qkv(writer, block, shape, read);
        writer.add_matrix(block + "attn_output", read("self_attn.o_proj", {hidden, shape.query_width()}),
                          shape.query_width());
        writer.add_floats(block + "ffn_norm", read("post_attention_layernorm", {hidden}), hidden);
        if (shape.experts.count > 0) {
            add_experts(writer, block, shape, read);
            continue;
        }
        writer.add_matrix(block + "ffn_gate", read("mlp.gate_proj", {shape.mlp, hidden}), hidden);
        writer.add_matrix(block + "ffn_up", read("mlp.up_proj", {shape.mlp, hidden}), hidden);
        writer.add_matrix(block + "ffn_down", read("mlp.down_proj", {hidden, shape.mlp}), shape.mlp);
    }
    writer.write(path);
}

}  // namespace isoprobe::side_by_side
