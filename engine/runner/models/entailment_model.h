#pragma once

#include <array>

#include "engine/runner/models/hub.h"
#include "engine/runner/text/tokenizer.h"
#include "kernels/cpu/encoder.h"

namespace isoprobe::runner {

struct Entailment {
    std::vector<float> logits;  ///< in the model's order of labels
    double contradicts = 0;     ///< the probability that the premise contradicts the hypothesis
    double entails = 0;
};

/// A RoBERTa cross-encoder for natural language inference.
class EntailmentModel {
public:
    /// Throws InputError for any other checkpoint.
    EntailmentModel(const ModelFiles& files, const kernels::CpuOptions& options);

    int tokens_in(const std::string& text) const;
    /// The most that two texts may have together.
    int most_tokens() const { return config_.most_tokens() - marks_in_a_pair; }
    /// The first as the premise of the second, and then the other way round.
    std::array<Entailment, 2> both_ways(const std::string& first, const std::string& second);

private:
    static constexpr int marks_in_a_pair = 4;

    Tokenizer tokenizer_;
    kernels::EncoderConfig config_;
    Token start_ = 0, end_ = 0;
    int contradiction_label_ = 0, entailment_label_ = 0;
    std::unique_ptr<kernels::Encoder> encoder_;
};

}  // namespace isoprobe::runner
