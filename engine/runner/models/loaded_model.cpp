#include "engine/runner/models/loaded_model.h"

#include <fmt/format.h>

#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/runner/models/weight_files.h"
#include "kernels/check/bench.h"

namespace isoprobe::runner {
namespace {

/// A folder is reported by its own name: its place on this machine says nothing about the model.
std::string served_name(const std::string& model) {
    return std::filesystem::is_directory(model) ? std::filesystem::canonical(model).filename().string()
                                                : model;
}

/// On a GPU it is half of what the weights leave, since several runners may share one.
int usual_cache_tokens(const kernels::ModelConfig& shape, std::optional<std::size_t> free_bytes) {
    if (!free_bytes) return 32768;
    const std::size_t weights =
        kernels::weight_bytes(shape) +
        sizeof(kernels::Bf16) * 3 * shape.hidden * shape.mlp * shape.layers *
            (shape.experts.count - shape.experts.per_token) +
        (shape.tied_embedding ? 0 : sizeof(kernels::Bf16) * shape.vocabulary * shape.hidden);
    const std::size_t fitting =
        (*free_bytes - std::min(*free_bytes, weights)) / 2 / shape.cache_bytes_per_token();
    return std::max(shape.context, static_cast<int>(std::min<std::size_t>(fitting, 262144)));
}

}  // namespace

LoadedModel::LoadedModel(const ModelOptions& options, const DownloadProgress& progress)
    : LoadedModel(options, ModelFiles(options.model, options.revision, progress)) {}

LoadedModel::LoadedModel(const ModelOptions& options, const ModelFiles& files)
    : name(served_name(options.model)),
      config(read_checkpoint_config(files)),
      tokenizer(files.require("tokenizer.json")),
      chat_template(files) {
    kernels::ModelConfig& shape = config.shape;
    if (tokenizer.size() > shape.vocabulary) {
        throw InputError(
            {files.require("tokenizer.json")},
            fmt::format("it has {} tokens, and the model only {}", tokenizer.size(), shape.vocabulary),
            "Take the tokenizer from the same checkpoint as the weights");
    }
    shape.context = std::min(shape.context, options.context);
    BackendChoice choice = choose_backend(options.backend);

    Digest digest;
    digest.add(fmt::format("{} {} {} {} {};", shape.heads, shape.kv_heads, shape.head_dim, shape.rope_theta,
                           shape.norm_epsilon));
    if (const auto& [factor, low, high, original] = shape.rope_scaling; factor != 1)
        digest.add(fmt::format("{} {} {} {};", factor, low, high, original));
    if (const auto& [embedding, scores, residual, logits] = shape.scales; shape.experts.count > 0)
        digest.add(fmt::format("{} {} {} {} {} {};", shape.experts.per_token, shape.experts.renormalises,
                               embedding, scores, residual, logits));
    const WeightFiles weights(files);
    const auto read_tensor = [&](const std::string& tensor, const std::vector<int>& sizes) {
        std::vector<kernels::Bf16> values = weights.read(tensor, sizes);
        if (options.weights == "int8" && sizes.size() >= 2) kernels::round_rows_to_int8(values, sizes.back());
        digest.add({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(kernels::Bf16)});
        return values;
    };
    // As in transformers, a stored output matrix that differs from the embedding wins over the config.
    if (const std::vector sizes{shape.vocabulary, shape.hidden};
        shape.tied_embedding && weights.has("lm_head.weight"))
        shape.tied_embedding =
            weights.read("lm_head.weight", sizes) == weights.read("model.embed_tokens.weight", sizes);
    const std::optional<std::size_t> free_bytes = choice.backend->free_device_bytes();
    const int cache_tokens =
        options.cache_tokens > 0 ? options.cache_tokens : usual_cache_tokens(shape, free_bytes);
    shape.context = std::min(shape.context, cache_tokens);
    const int usual_rows = free_bytes ? 2048 : 256;
    const kernels::Capacity capacity{
        options.scheduling.batch_tokens > 0 ? options.scheduling.batch_tokens : usual_rows,
        std::max(options.scheduling.max_batch, 256), kernels::divide_up(cache_tokens, kernels::page_tokens)};
    model = std::make_unique<kernels::Model>(shape, read_tensor, std::move(choice.backend), capacity);
    const kernels::BackendInfo info = model->backend_info();
    device = choice.reason.empty() ? info.device : info.device + " (" + choice.reason + ")";
    // A replay stands for the invariant kernels whose bits it gives.
    fingerprint = fmt::format("isoprobe-{}-{}-{}-{}", to_hex(digest.finish()).substr(0, 12), options.weights,
                              info.kernels == "replay" ? "invariant" : info.kernels, info.arithmetic);
}

}  // namespace isoprobe::runner
