#include "engine/runner/models/entailment_model.h"

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/runner/models/weight_files.h"
#include "kernels/model/exact_math.h"

namespace isoprobe::runner {
namespace {

constexpr const char* use_an_entailment_model =
    "Use a RoBERTa model for natural language inference, such as cross-encoder/nli-MiniLM2-L6-H768";

int label_named(const JsonFile& config, const std::string& name) {
    for (std::size_t index = 0; index < config["id2label"].size(); ++index) {
        if (lower_case(string_member(config["id2label"], std::to_string(index))) == name)
            return static_cast<int>(index);
    }
    config.refuse("id2label", "the model has no label " + in_quotes(name), use_an_entailment_model);
}

double probability_of(const std::vector<float>& logits, int label) {
    double total = 0;
    for (const float logit : logits)
        total += kernels::exact_exp(std::clamp(double(logit) - logits[label], -600.0, 600.0));
    return 1 / total;
}

}  // namespace

EntailmentModel::EntailmentModel(const ModelFiles& files, const kernels::CpuOptions& options)
    : tokenizer_(files.require("tokenizer.json"), Tokenizer::SpecialTokens::Ignored) {
    const JsonFile config(files.require("config.json"));
    if (config["model_type"] != "roberta" || config["hidden_act"] != "gelu")
        config.refuse("model_type", "this is not a RoBERTa model with GELU", use_an_entailment_model);
    contradiction_label_ = label_named(config, "contradiction");
    entailment_label_ = label_named(config, "entailment");
    start_ = config.count("bos_token_id");
    end_ = config.count("eos_token_id");
    config_ = {.layers = config.count("num_hidden_layers"),
               .hidden = config.count("hidden_size"),
               .mlp = config.count("intermediate_size"),
               .heads = config.count("num_attention_heads"),
               .vocabulary = config.count("vocab_size"),
               .positions = config.count("max_position_embeddings"),
               .first_position = config.count("pad_token_id") + 1,
               .token_types = std::max(1, config.count("type_vocab_size")),
               .labels = static_cast<int>(config["id2label"].size()),
               .norm_epsilon = static_cast<float>(config.number("layer_norm_eps", 1e-5))};
    if (std::max({tokenizer_.size() - 1, start_, end_}) >= config_.vocabulary)
        config.damaged("vocab_size", "the tokenizer has more tokens than the model");
    const WeightFiles weights(files);
    try {
        encoder_ = std::make_unique<kernels::Encoder>(config_, std::bind_front(&WeightFiles::read, &weights),
                                                      options);
    } catch (const std::invalid_argument& error) {
        config.refuse("hidden_size", error.what(), use_an_entailment_model);
    }
}

int EntailmentModel::tokens_in(const std::string& text) const {
    return static_cast<int>(tokenizer_.encode(text).size());
}

std::array<Entailment, 2> EntailmentModel::both_ways(const std::string& first, const std::string& second) {
    const std::array texts{tokenizer_.encode(first), tokenizer_.encode(second)};
    std::vector<std::vector<Token>> sequences(2, {start_});
    for (std::size_t premise = 0; premise < 2; ++premise) {
        std::vector<Token>& tokens = sequences[premise];
        tokens.insert(tokens.end(), texts[premise].begin(), texts[premise].end());
        tokens.insert(tokens.end(), 2, end_);
        tokens.insert(tokens.end(), texts[1 - premise].begin(), texts[1 - premise].end());
        tokens.push_back(end_);
    }
    const auto read = [&](const std::vector<float>& logits) {
        return Entailment{logits, probability_of(logits, contradiction_label_),
                          probability_of(logits, entailment_label_)};
    };
    const std::vector<std::vector<float>> logits = encoder_->classify(sequences);
    return {read(logits[0]), read(logits[1])};
}

}  // namespace isoprobe::runner
