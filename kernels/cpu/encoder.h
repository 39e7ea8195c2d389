// A RoBERTa classifier on the invariant matmul. A sequence's logits depend on nothing but its own tokens.
#pragma once

#include <memory>

#include "kernels/cpu/cpu_backend.h"
#include "kernels/model/weights.h"

namespace isoprobe::kernels {

struct EncoderConfig {
    int layers = 0;
    int hidden = 0;
    int mlp = 0;
    int heads = 0;
    int vocabulary = 0;
    int positions = 0;
    int first_position = 0;  ///< RoBERTa counts from the id of its padding token, plus one
    int token_types = 1;
    int labels = 0;
    float norm_epsilon = 1e-5F;

    int most_tokens() const { return positions - first_position; }
};

class Encoder {
public:
    /// Throws std::invalid_argument for a shape that cannot be run.
    Encoder(const EncoderConfig& config, const WeightSource& weights, const CpuOptions& options);
    ~Encoder();

    /// A logit for each label of each sequence. Throws std::invalid_argument for one that is empty or too
    /// long.
    std::vector<std::vector<float>> classify(const std::vector<std::vector<Token>>& sequences);

private:
    class Pass;
    std::unique_ptr<Pass> pass_;
};

}  // namespace isoprobe::kernels
