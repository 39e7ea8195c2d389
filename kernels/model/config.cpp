#include "kernels/model/config.h"

#include <algorithm>
#include <numbers>
#include <stdexcept>
#include <string>

#include "kernels/model/exact_math.h"
#include "kernels/model/scalar.h"

namespace isoprobe::kernels {
namespace {

void require_size(const char* name, int value, int most, int multiple_of = 1) {
    const std::string subject = std::string("the ") + name + " is " + std::to_string(value);
    if (value < 1 || value > most) {
        throw std::invalid_argument(subject + ", outside 1 to " + std::to_string(most));
    }
    if (value % multiple_of != 0) {
        throw std::invalid_argument(subject + ", not a multiple of " + std::to_string(multiple_of));
    }
}

double rope_frequency(const ModelConfig& config, int pair) {
    const double frequency = exact_exp(-exact_log(config.rope_theta) * (2 * pair) / config.head_dim);
    const RopeScaling& scaling = config.rope_scaling;
    const double turns = scaling.original_context * frequency / (2 * std::numbers::pi);
    if (scaling.factor == 1 || turns >= scaling.high_turns) return frequency;
    const double kept = std::max(0.0, (turns - scaling.low_turns) / (scaling.high_turns - scaling.low_turns));
    return (1 - kept) * frequency / scaling.factor + kept * frequency;
}

}  // namespace

void validate(const ModelConfig& config) {
    require_size("number of layers", config.layers, 1024);
    require_size("hidden size", config.hidden, 1 << 16, sum_lanes);
    require_size("MLP size", config.mlp, 1 << 18, sum_lanes);
    require_size("number of key-value heads", config.kv_heads, 1024);
    require_size("number of attention heads", config.heads, 1024, config.kv_heads);
    require_size("head size", config.head_dim, largest_head, 32);
    require_size("vocabulary size", config.vocabulary, 1 << 22);
    require_size("context length", config.context, 1 << 24);
    if (config.experts.count > 0) {
        require_size("number of experts", config.experts.count, 1024);
        require_size("number of experts for a token", config.experts.per_token, config.experts.count);
    }
    for (const float factor :
         {config.scales.embedding, config.score_scale(), config.scales.residual, config.scales.logits}) {
        if (!(factor > 1e-6 && factor < 1e6))
            throw std::invalid_argument("a multiplier is not between 1e-6 and 1e6");
    }
    if (!(config.rope_theta > 1 && config.rope_theta < 1e30)) {
        throw std::invalid_argument("the RoPE theta is not between 1 and 1e30");
    }
    const RopeScaling& scaling = config.rope_scaling;
    if (!(scaling.factor >= 1 && scaling.low_turns < scaling.high_turns && scaling.original_context > 0)) {
        throw std::invalid_argument("the RoPE scaling's factors are out of range");
    }
    if (!(config.norm_epsilon > 0 && config.norm_epsilon < 1)) {
        throw std::invalid_argument("the norm epsilon is not between 0 and 1");
    }
}

std::vector<float> rope_table(const ModelConfig& config) {
    const int half = config.head_dim / 2;
    std::vector<float> table(static_cast<std::size_t>(config.context) * config.head_dim);
    for (int pair = 0; pair < half; ++pair) {
        const auto frequency = static_cast<float>(rope_frequency(config, pair));
        for (int position = 0; position < config.context; ++position) {
            // The angle is rounded to fp32, as it was when these models were trained.
            const auto [sine, cosine] = exact_sine_cosine(static_cast<float>(position) * frequency);
            float* row = &table[static_cast<std::size_t>(position) * config.head_dim];
            row[pair] = round_to_bf16(static_cast<float>(cosine));
            row[half + pair] = round_to_bf16(static_cast<float>(sine));
        }
    }
    return table;
}

}  // namespace isoprobe::kernels
