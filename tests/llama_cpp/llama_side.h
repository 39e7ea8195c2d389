#pragma once

#include <llama-cpp.h>

#include <memory>

#include "kernels/model/weights.h"
#include "tests/llama_cpp/workload.h"

namespace isoprobe::side_by_side {

/// The checkpoint in llama.cpp, by way of a temporary GGUF file.
llama_model_ptr load_into_llama(const kernels::ModelConfig& shape, const kernels::WeightSource& weights,
                                ggml_type type);

struct LlamaSettings {
    llama_model* model;
    ggml_type weights;
    bool flash_attention;
    ggml_type cache;
    int threads;

    std::string name() const;
};

/// A workload on llama.cpp.
class LlamaSide {
public:
    /// Fills the cache.
    LlamaSide(const LlamaSettings& settings, const Workload& workload);

    const LlamaSettings& settings() const { return settings_; }
    void run();
    /// Of the last step, sequence after sequence.
    std::vector<float> logits();

private:
    void feed(int sequences, int begin, int end);

    LlamaSettings settings_;
    Workload workload_;
    int vocabulary_;
    std::vector<std::vector<Token>> tokens_;
    llama_context_ptr context_;
    std::unique_ptr<llama_batch_ext, decltype(&llama_batch_ext_free)> batch_;
};

}  // namespace isoprobe::side_by_side
