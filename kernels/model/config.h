#pragma once

#include <cstdint>
#include <vector>

namespace isoprobe::kernels {

using Token = std::int32_t;

/// Tokens in one page of the KV cache.
inline constexpr int page_tokens = 16;

inline constexpr int largest_head = 256;

constexpr int divide_up(int count, int unit) {
    return (count + unit - 1) / unit;
}

/// Llama 3.1's stretching of RoPE. A pair that turns fewer than `low_turns` times over the original context
/// is slowed by `factor`, one that turns more than `high_turns` times is left alone, and those between blend.
struct RopeScaling {
    double factor = 1;
    double low_turns = 1;
    double high_turns = 4;
    double original_context = 8192;
};

/// In a mixture of experts, each token goes through a few of many MLPs.
struct Experts {
    int count = 0;  ///< 0 for a dense model
    int per_token = 0;
    bool renormalises = true;  ///< the weights of a token's experts add up to 1
    bool are_stacked = false;  ///< in one tensor, as Granite stores them
};

/// Granite's constant factors.
struct Scales {
    float embedding = 1;
    float scores = 0;    ///< of attention; 0 for the usual one
    float residual = 1;  ///< of what each block adds
    float logits = 1;
};

/// The shape of a Llama-style decoder.
struct ModelConfig {
    int layers = 0;
    int hidden = 0;
    int mlp = 0;  ///< of one expert, if there are any
    int heads = 0;
    int kv_heads = 0;
    int head_dim = 0;
    int vocabulary = 0;
    int context = 0;
    double rope_theta = 10000;
    float norm_epsilon = 1e-5F;
    bool tied_embedding = false;
    bool qkv_bias = false;   ///< as in Qwen2
    bool head_norm = false;  ///< an RMSNorm on each query and key head, as in Qwen3
    RopeScaling rope_scaling{};
    Experts experts{};
    Scales scales{};

    float score_scale() const {
        return scales.scores > 0 ? scales.scores : 1.0F / __builtin_sqrtf(static_cast<float>(head_dim));
    }
    int query_width() const { return heads * head_dim; }
    int kv_width() const { return kv_heads * head_dim; }
    int qkv_width() const { return query_width() + 2 * kv_width(); }
    std::size_t cache_bytes_per_token() const { return std::size_t{4} * kv_width() * layers; }
    int heads_per_kv() const { return heads / kv_heads; }
};

/// Throws std::invalid_argument, naming the dimension, for a shape that the kernels cannot run.
void validate(const ModelConfig& config);

/// A row for each position: head_dim / 2 cosines, then as many sines, as bf16 values.
std::vector<float> rope_table(const ModelConfig& config);

}  // namespace isoprobe::kernels
