// Seeded models and traffic for the self-test and the benchmark, which need no download.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/model/model.h"

namespace isoprobe::kernels {

/// The shape of SmolLM2-135M.
inline constexpr ModelConfig smollm2_shape{.layers = 30,
                                           .hidden = 576,
                                           .mlp = 1536,
                                           .heads = 9,
                                           .kv_heads = 3,
                                           .head_dim = 64,
                                           .vocabulary = 49152,
                                           .context = 8192,
                                           .rope_theta = 100000,
                                           .tied_embedding = true};

inline constexpr ModelConfig llama3_8b_shape{.layers = 32,
                                             .hidden = 4096,
                                             .mlp = 14336,
                                             .heads = 32,
                                             .kv_heads = 8,
                                             .head_dim = 128,
                                             .vocabulary = 128256,
                                             .context = 8192,
                                             .rope_theta = 500000};

inline constexpr ModelConfig qwen25_7b_shape{.layers = 28,
                                             .hidden = 3584,
                                             .mlp = 18944,
                                             .heads = 28,
                                             .kv_heads = 4,
                                             .head_dim = 128,
                                             .vocabulary = 152064,
                                             .context = 8192,
                                             .rope_theta = 1000000,
                                             .qkv_bias = true};

inline constexpr ModelConfig qwen3_06b_shape{.layers = 28,
                                             .hidden = 1024,
                                             .mlp = 3072,
                                             .heads = 16,
                                             .kv_heads = 8,
                                             .head_dim = 128,
                                             .vocabulary = 151936,
                                             .context = 8192,
                                             .rope_theta = 1000000,
                                             .tied_embedding = true,
                                             .head_norm = true};

/// Small, with sizes that fill no tile evenly and a context of more than one attention span.
inline constexpr ModelConfig awkward_shape{.layers = 2,
                                           .hidden = 80,
                                           .mlp = 176,
                                           .heads = 10,
                                           .kv_heads = 2,
                                           .head_dim = 32,
                                           .vocabulary = 203,
                                           .context = 320};

using BackendMaker = std::function<std::unique_ptr<Backend>()>;

std::vector<Token> seeded_tokens(std::uint64_t seed, int count, int vocabulary);

/// How a sequence is fed to the model.
struct Traffic {
    int largest_chunk = 1;  ///< each pass takes from 1 to this many tokens of each sequence
    int neighbours = 0;     ///< other sequences; each joins a pass or not, before or after, by chance
    std::uint64_t seed = 0;
};

/// Enough for `logits_amid` with this traffic and `tokens` tokens.
Capacity capacity_for(const Traffic& traffic, int tokens);

/// The logits after each of `tokens`, computed amid the traffic, on shuffled pages.
std::vector<float> logits_amid(Model& model, const std::vector<Token>& tokens, const Traffic& traffic);

}  // namespace isoprobe::kernels
