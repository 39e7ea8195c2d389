#include "engine/runner/models/model_config.h"

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/runner/models/json_file.h"

namespace isoprobe::runner {
namespace {

constexpr const char* use_a_known_model =
    "Use an unquantised Llama, Qwen2.5, Qwen3 or GraniteMoE model, or SmolLM2";

void require_supported(const JsonFile& config) {
    const Json& type = config["model_type"];
    if (type != "llama" && type != "qwen2" && type != "qwen3" && type != "qwen3_moe" &&
        type != "granitemoe") {
        config.refuse("model_type", "the architecture " + in_quotes(as_text(type)) + " is not supported",
                      use_a_known_model);
    }
    const Json neutral = {
        {"hidden_act", "silu"},           {"attention_bias", false},    {"mlp_bias", false},
        {"rope_interleaved", false},      {"partial_rotary_factor", 1}, {"use_sliding_window", false},
        {"quantization_config", nullptr}, {"decoder_sparse_step", 1},   {"mlp_only_layers", Json::array()}};
    for (const auto& [key, value] : neutral.items()) {
        if (!config[key].is_null() && config[key] != value) {
            config.refuse(key, key + " " + printable(dump(config[key]), 60) + " is not supported",
                          use_a_known_model);
        }
    }
}

void read_rope(const JsonFile& config, kernels::ModelConfig& shape) {
    if (!config["rope_parameters"].is_null() && !config["rope_scaling"].is_null() &&
        config["rope_parameters"] != config["rope_scaling"])
        config.refuse("rope_scaling",
                      "it has both rope_parameters and rope_scaling, and engines differ on which one counts",
                      "Keep one of the two");
    const std::string key = config["rope_parameters"].is_null() ? "rope_scaling" : "rope_parameters";
    const Json& rope = config[key];
    const Json& theta = member(rope, "rope_theta");
    shape.rope_theta = theta.is_number() ? theta.get<double>() : config.number("rope_theta", 10000);
    const std::string kind = string_member(rope, rope.contains("rope_type") ? "rope_type" : "type");
    if (kind == "llama3") {
        const auto parameter = [&](const std::string& name) -> double {
            if (!member(rope, name).is_number()) config.damaged(key, "the RoPE scaling has no " + name);
            return rope[name];
        };
        shape.rope_scaling = {parameter("factor"), parameter("low_freq_factor"),
                              parameter("high_freq_factor"), parameter("original_max_position_embeddings")};
    } else if (!kind.empty() && kind != "default") {
        config.refuse(key, "the RoPE scaling " + in_quotes(kind) + " is not supported", use_a_known_model);
    }
}

void read_experts(const JsonFile& config, kernels::ModelConfig& shape) {
    const bool is_granite = config["model_type"] == "granitemoe";
    if (!is_granite && config["model_type"] != "qwen3_moe") return;
    shape.experts = {config.count(config["num_experts"].is_null() ? "num_local_experts" : "num_experts"),
                     config.count("num_experts_per_tok"), is_granite || config["norm_topk_prob"] == true,
                     is_granite};
    const auto factor = [&](const char* key) {
        return static_cast<float>(std::clamp(config.number(key, 1), 1e-9, 1e9));
    };
    if (is_granite)
        shape.scales = {factor("embedding_multiplier"), factor("attention_multiplier"),
                        factor("residual_multiplier"), 1 / factor("logits_scaling")};
    if (!is_granite) shape.mlp = config.count("moe_intermediate_size");
}

kernels::ModelConfig read_shape(const JsonFile& config) {
    require_supported(config);
    kernels::ModelConfig shape;
    shape.layers = config.count("num_hidden_layers");
    shape.hidden = config.count("hidden_size");
    shape.mlp = config.count("intermediate_size");
    shape.heads = config.count("num_attention_heads");
    shape.kv_heads = config.count("num_key_value_heads", shape.heads);
    shape.head_dim = config.count(
        "head_dim", config["model_type"] == "qwen3" ? 128 : shape.hidden / std::max(1, shape.heads));
    shape.vocabulary = config.count("vocab_size");
    shape.context = config.count("max_position_embeddings", 2048);
    shape.norm_epsilon = static_cast<float>(config.number("rms_norm_eps", 1e-6));
    shape.tied_embedding = config["tie_word_embeddings"] == true;
    shape.qkv_bias = config["model_type"] == "qwen2";
    shape.head_norm = config["model_type"] == "qwen3" || config["model_type"] == "qwen3_moe";
    read_experts(config, shape);
    read_rope(config, shape);
    try {
        kernels::validate(shape);
    } catch (const std::invalid_argument& error) {
        config.refuse("", error.what(), use_a_known_model);
    }
    return shape;
}

void read_stop_tokens(const JsonFile& file, CheckpointConfig& config) {
    const Json& ids = file["eos_token_id"];
    if (ids.is_null()) return;
    config.stop_tokens.clear();
    for (const Json& id : ids) {  // a lone number iterates as itself
        if (!is_index(id, config.shape.vocabulary))
            file.damaged("eos_token_id", "eos_token_id is not a token");
        config.stop_tokens.push_back(id);
    }
}

}  // namespace

CheckpointConfig read_checkpoint_config(const ModelFiles& files) {
    const JsonFile main(files.require("config.json"));
    CheckpointConfig config{read_shape(main), {}, {.temperature = 1}};
    read_stop_tokens(main, config);
    if (const auto path = files.find("generation_config.json")) {
        const JsonFile generation(*path);
        read_stop_tokens(generation, config);
        config.default_sampling.temperature =
            static_cast<float>(std::clamp(generation.number("temperature", 1), 0.0, 100.0));
        config.default_sampling.top_p =
            static_cast<float>(std::clamp(generation.number("top_p", 1), 0.0, 1.0));
        config.default_sampling.top_k = generation["top_k"] == -1 ? 0 : generation.count("top_k", 0);
    }
    return config;
}

}  // namespace isoprobe::runner
