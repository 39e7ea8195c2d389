#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/runner/models/backend_choice.h"
#include "engine/runner/models/hub.h"
#include "engine/runner/models/model_config.h"
#include "engine/runner/serving/scheduler.h"
#include "engine/runner/text/chat_template.h"
#include "engine/runner/text/tokenizer.h"
#include "kernels/model/model.h"

namespace isoprobe::runner {

struct ModelOptions {
    std::string model;
    std::string revision = "main";
    std::string weights = "bf16";
    int context = 8192;    ///< or the model's own, if that is shorter
    int cache_tokens = 0;  ///< 0 chooses by the device
    BackendOptions backend;
    SchedulerOptions scheduling;
};

/// A checkpoint, ready to run.
struct LoadedModel {
    explicit LoadedModel(const ModelOptions& options, const DownloadProgress& progress = {});

    std::string name;
    CheckpointConfig config;
    Tokenizer tokenizer;
    ChatTemplate chat_template;
    std::unique_ptr<kernels::Model> model;
    std::string device;  ///< for people: which, and why
    /// Names everything that the bits depend on: "isoprobe-DIGEST-WEIGHTS-KERNELS-ARITHMETIC".
    std::string fingerprint;

private:
    LoadedModel(const ModelOptions& options, const ModelFiles& files);
};

}  // namespace isoprobe::runner
