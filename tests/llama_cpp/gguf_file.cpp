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

class GgufWriter {
public:
    GgufWriter(const kernels::ModelConfig& shape, ggml_type type)
        : type_(type), tensors_(ggml_init({3 * kernels::weight_bytes(shape) + (1U << 24U), nullptr, false})) {
        gguf_set_val_str(file_.get(), "general.architecture", "llama");
        gguf_set_val_str(file_.get(), "tokenizer.ggml.model", "none");
        gguf_set_val_f32(file_.get(), "llama.rope.freq_base", static_cast<float>(shape.rope_theta));
        gguf_set_val_f32(file_.get(), "llama.attention.layer_norm_rms_epsilon", shape.norm_epsilon);
        for (const auto& [key, value] : {std::pair{"llama.block_count", shape.layers},
                                         {"llama.context_length", shape.context},
                                         {"llama.embedding_length", shape.hidden},
                                         {"llama.feed_forward_length", shape.mlp},
                                         {"llama.attention.head_count", shape.heads},
                                         {"llama.attention.head_count_kv", shape.kv_heads},
                                         {"llama.attention.key_length", shape.head_dim},
                                         {"llama.attention.value_length", shape.head_dim},
                                         {"llama.rope.dimension_count", shape.head_dim},
                                         {"llama.vocab_size", shape.vocabulary}}) {
            gguf_set_val_u32(file_.get(), key, value);
        }
    }

    void add_gain(const std::string& name, const std::vector<Bf16>& values) {
        ggml_tensor* tensor = ggml_new_tensor_1d(tensors_.get(), GGML_TYPE_F32, std::ssize(values));
        std::ranges::copy(kernels::to_floats(values), static_cast<float*>(tensor->data));
        add(name, tensor);
    }

    void add_matrix(const std::string& name, const std::vector<Bf16>& values, int inputs) {
        ggml_tensor* tensor = ggml_new_tensor_2d(tensors_.get(), type_, inputs, std::ssize(values) / inputs);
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

}  // namespace

void write_gguf(const std::string& path, const kernels::ModelConfig& shape,
                const kernels::WeightSource& weights, ggml_type type) {
    if (shape.qkv_bias || shape.head_norm || shape.rope_scaling.factor != 1)
        throw std::runtime_error(
            "only a plain Llama model can be compared: no biases, head norms or RoPE scaling");
    const int hidden = shape.hidden;
    GgufWriter writer(shape, type);
    writer.add_matrix("token_embd", weights("model.embed_tokens.weight", {shape.vocabulary, hidden}), hidden);
    writer.add_gain("output_norm", weights("model.norm.weight", {hidden}));
    if (!shape.tied_embedding)
        writer.add_matrix("output", weights("lm_head.weight", {shape.vocabulary, hidden}), hidden);
    for (int layer = 0; layer < shape.layers; ++layer) {
        const auto read = [&](const std::string& name, const std::vector<int>& sizes) {
            return weights("model.layers." + std::to_string(layer) + "." + name + ".weight", sizes);
        };
        // One matrix for the three, as the runner has.
        std::vector<Bf16> qkv =
            with_pairs_adjacent(read("self_attn.q_proj", {shape.query_width(), hidden}), shape);
        for (const auto& part :
             {with_pairs_adjacent(read("self_attn.k_proj", {shape.kv_width(), hidden}), shape),
              read("self_attn.v_proj", {shape.kv_width(), hidden})}) {
            qkv.insert(qkv.end(), part.begin(), part.end());
        }
        const std::string block = "blk." + std::to_string(layer) + ".";
        writer.add_gain(block + "attn_norm", read("input_layernorm", {hidden}));
        writer.add_matrix(block + "attn_qkv", qkv, hidden);
        writer.add_matrix(block + "attn_output", read("self_attn.o_proj", {hidden, shape.query_width()}),
                          shape.query_width());
        writer.add_gain(block + "ffn_norm", read("post_attention_layernorm", {hidden}));
        writer.add_matrix(block + "ffn_gate", read("mlp.gate_proj", {shape.mlp, hidden}), hidden);
        writer.add_matrix(block + "ffn_up", read("mlp.up_proj", {shape.mlp, hidden}), hidden);
        writer.add_matrix(block + "ffn_down", read("mlp.down_proj", {hidden, shape.mlp}), shape.mlp);
    }
    writer.write(path);
}

}  // namespace isoprobe::side_by_side
