#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/runner/chat_template.h"
#include "engine/runner/hub.h"
#include "engine/runner/model_config.h"
#include "engine/runner/scheduler.h"
#include "engine/runner/tokenizer.h"
#include "kernels/cpu/cpu_backend.h"
#include "kernels/model/model.h"
#include "kernels/model/thread_pool.h"

namespace isoprobe::runner {

struct BackendOptions {
    std::string kernels = "invariant";
    std::string device = "auto";
    std::string instructions = "auto";
    int threads = kernels::available_cpus();
};

struct ModelOptions {
    std::string model;
    std::string revision = "main";
    std::string weights = "bf16";
    int context = 8192;  ///< or the model's own, if that is shorter
    int cache_tokens = 32768;
    BackendOptions backend;
    SchedulerOptions scheduling;
};

/// Throws InputError if this machine cannot run what is asked for.
kernels::CpuOptions cpu_options(const BackendOptions& options);

/// A checkpoint, ready to run.
struct LoadedModel {
    explicit LoadedModel(const ModelOptions& options, const DownloadProgress& progress = {});

    std::string name;
    CheckpointConfig config;
    Tokenizer tokenizer;
    std::optional<ChatTemplate> chat_template;
    std::unique_ptr<kernels::Model> model;
    /// Names everything that the bits depend on: "isoprobe-DIGEST-WEIGHTS-KERNELS-ARITHMETIC".
    std::string fingerprint;

private:
    LoadedModel(const ModelOptions& options, const ModelFiles& files);
};

}  // namespace isoprobe::runner
