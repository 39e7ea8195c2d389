#pragma once

#include <vector>

#include "engine/runner/models/hub.h"
#include "kernels/model/config.h"
#include "kernels/model/sampling.h"

namespace isoprobe::runner {

/// What config.json and generation_config.json say.
struct CheckpointConfig {
    kernels::ModelConfig shape;
    std::vector<kernels::Token> stop_tokens;
    kernels::SamplingRule default_sampling;
};

/// Throws InputError for anything that the forward pass would compute wrongly.
CheckpointConfig read_checkpoint_config(const ModelFiles& files);

}  // namespace isoprobe::runner
