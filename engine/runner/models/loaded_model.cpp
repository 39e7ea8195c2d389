#include "engine/runner/models/loaded_model.h"

#include <fmt/format.h>

#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/runner/models/weight_files.h"

namespace isoprobe::runner {
namespace {

/// A folder is reported by its own name: its place on this machine says nothing about the model.
std::string served_name(const std::string& model) {
    return std::filesystem::is_directory(model) ? std::filesystem::canonical(model).filename().string()
                                                : model;
}

}  // namespace

LoadedModel::LoadedModel(const ModelOptions& options, const DownloadProgress& progress)
    : LoadedModel(options, ModelFiles(options.model, options.revision, progress)) {}

LoadedModel::LoadedModel(const ModelOptions& options, const ModelFiles& files)
    : name(served_name(options.model)),
      config(read_checkpoint_config(files)),
      tokenizer(files.require("tokenizer.json")),
      chat_template(ChatTemplate::recognise(read_chat_template(files))) {
    kernels::ModelConfig& shape = config.shape;
    if (tokenizer.size() > shape.vocabulary) {
        throw InputError(
            {files.require("tokenizer.json")},
            fmt::format("it has {} tokens, and the model only {}", tokenizer.size(), shape.vocabulary),
            "Take the tokenizer from the same checkpoint as the weights");
    }
    shape.context = std::min({shape.context, options.context, options.cache_tokens});
    BackendChoice choice = choose_backend(options.backend);

    Digest digest;
    digest.add(fmt::format("{} {} {} {} {};", shape.heads, shape.kv_heads, shape.head_dim, shape.rope_theta,
                           shape.norm_epsilon));
    if (const auto& [factor, low, high, original] = shape.rope_scaling; factor != 1)
        digest.add(fmt::format("{} {} {} {};", factor, low, high, original));
    const WeightFiles weights(files);
    const auto read_tensor = [&](const std::string& tensor, const std::vector<int>& sizes) {
        std::vector<kernels::Bf16> values = weights.read(tensor, sizes);
        if (options.weights == "int8" && sizes.size() == 2) kernels::round_rows_to_int8(values, sizes[1]);
        digest.add({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(kernels::Bf16)});
        return values;
    };
    const kernels::Capacity capacity{options.scheduling.batch_tokens, options.scheduling.max_batch,
                                     kernels::divide_up(options.cache_tokens, kernels::page_tokens)};
    model = std::make_unique<kernels::Model>(shape, read_tensor, std::move(choice.backend), capacity);
    const kernels::BackendInfo info = model->backend_info();
    device = choice.reason.empty() ? info.device : info.device + " (" + choice.reason + ")";
    // A replay stands for the invariant kernels whose bits it gives.
    fingerprint = fmt::format("isoprobe-{}-{}-{}-{}", to_hex(digest.finish()).substr(0, 12), options.weights,
                              info.kernels == "replay" ? "invariant" : info.kernels, info.arithmetic);
}

}  // namespace isoprobe::runner
