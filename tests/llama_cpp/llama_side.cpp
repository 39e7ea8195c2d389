#include "tests/llama_cpp/llama_side.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <stdexcept>

#include "tests/llama_cpp/gguf_file.h"

namespace isoprobe::side_by_side {
namespace {

llama_context* make_llama_context(const LlamaSettings& settings, const Workload& workload) {
    llama_context_params parameters = llama_context_default_params();
    parameters.n_seq_max = workload.sequences;
    parameters.n_ctx = workload.sequences * kernels::divide_up(workload.length(), 256) * 256;
    parameters.n_batch = parameters.n_ctx;
    parameters.kv_unified = false;  // or each sequence would attend, masked, over all the others' keys
    parameters.n_threads = parameters.n_threads_batch = settings.threads;
    parameters.flash_attn_type =
        settings.flash_attention ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    parameters.type_k = parameters.type_v = settings.cache;
    llama_context* context = llama_init_from_model(settings.model, parameters);
    if (context == nullptr) throw std::runtime_error("llama.cpp refuses " + settings.name());
    return context;
}

}  // namespace

llama_model_ptr load_into_llama(const kernels::ModelConfig& shape, const kernels::WeightSource& weights,
                                ggml_type type) {
    const auto path = std::filesystem::temp_directory_path() / fmt::format("isoprobe-{}.gguf", getpid());
    write_gguf(path, shape, weights, type);
    llama_model_params parameters = llama_model_default_params();
    parameters.load_mode = LLAMA_LOAD_MODE_NONE;  // a mapped file would get no huge pages
    llama_model_ptr model(llama_model_load_from_file(path.c_str(), parameters));
    std::filesystem::remove(path);
    if (!model) throw std::runtime_error("llama.cpp cannot load the GGUF file");
    return model;
}

std::string LlamaSettings::name() const {
    return fmt::format("{} weights, {} cache, flash attention {}", ggml_type_name(weights),
                       ggml_type_name(cache), flash_attention ? "on" : "off");
}

LlamaSide::LlamaSide(const LlamaSettings& settings, const Workload& workload)
    : settings_(settings),
      workload_(workload),
      vocabulary_(llama_vocab_n_tokens(llama_model_get_vocab(settings.model))),
      context_(make_llama_context(settings, workload)),
      batch_(llama_batch_ext_init(context_.get()), llama_batch_ext_free) {
    for (int sequence = 0; sequence < workload.sequences; ++sequence)
        tokens_.push_back(workload.tokens(sequence, vocabulary_));
    if (workload.cached == 0) return;
    feed(1, 0, workload.cached);
    for (int sequence = 1; sequence < workload.sequences; ++sequence)
        llama_memory_seq_cp(llama_get_memory(context_.get()), 0, sequence, -1, -1);
}

void LlamaSide::feed(int sequences, int begin, int end) {
    llama_batch_ext_clear(batch_.get());
    for (int sequence = 0; sequence < sequences; ++sequence) {
        for (llama_pos position = begin; position < end; ++position) {
            const int row = llama_batch_ext_add_token(batch_.get(), sequence, tokens_[sequence][position]);
            if (row < 0) throw std::runtime_error("llama.cpp refuses a token");
            llama_batch_ext_set_pos(batch_.get(), row, &position);
            llama_batch_ext_set_output_logits(batch_.get(), row, position + 1 == end);
        }
    }
    if (llama_process(context_.get(), LLAMA_PROCESS_TYPE_DECODE, batch_.get()) != 0)
        throw std::runtime_error("llama.cpp fails with " + settings_.name());
    llama_synchronize(context_.get());
}

void LlamaSide::run() {
    for (int sequence = 0; sequence < workload_.sequences; ++sequence)
        llama_memory_seq_rm(llama_get_memory(context_.get()), sequence, workload_.cached, -1);
    for (int position = workload_.cached; position < workload_.length(); position += workload_.chunk)
        feed(workload_.sequences, position, position + workload_.chunk);
}

std::vector<float> LlamaSide::logits() {
    std::vector<float> all;
    for (int sequence = 0; sequence < workload_.sequences; ++sequence) {
        const float* row = llama_get_logits_ith(context_.get(), (sequence + 1) * workload_.chunk - 1);
        all.insert(all.end(), row, row + vocabulary_);
    }
    return all;
}

}  // namespace isoprobe::side_by_side
