#pragma once

#include <ggml.h>

#include <string>

#include "kernels/model/weights.h"

namespace isoprobe::side_by_side {

/// Writes a Llama checkpoint as llama.cpp reads it, with matrices of `type` (F16 or BF16) and no tokenizer.
/// Throws std::runtime_error for a family with more parts than Llama's.
void write_gguf(const std::string& path, const kernels::ModelConfig& shape,
                const kernels::WeightSource& weights, ggml_type type);

}  // namespace isoprobe::side_by_side
