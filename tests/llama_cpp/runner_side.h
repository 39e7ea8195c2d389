#pragma once

#include "kernels/model/model.h"
#include "tests/llama_cpp/workload.h"

namespace isoprobe::side_by_side {

/// A workload on the runner's model, in passes as large as the runner's own. Each token is also chosen
/// greedily, which the peer is spared.
class RunnerSide {
public:
    /// Fills the cache.
    RunnerSide(kernels::Model& model, const Workload& workload);

    void run();
    /// Of the last step, sequence after sequence.
    std::vector<float> logits() { return model_.logits(); }

private:
    kernels::Model& model_;
    std::vector<kernels::Batch> passes_;
};

}  // namespace isoprobe::side_by_side
