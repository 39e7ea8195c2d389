// One sequence through a seeded model, to compare two backends.
#pragma once

#include <filesystem>

#include "kernels/check/check.h"
#include "kernels/check/workload.h"

namespace isoprobe::kernels {

struct Exercise {
    std::string name;
    ModelConfig shape;
    std::vector<int> chunks;  ///< the tokens of each pass
    int most_logit_rows = 1 << 16;
};

struct ExerciseResult {
    std::vector<float> logits;
    std::vector<Choice> choices;  ///< of a few rows of each pass, under each kind of sampling
};

/// The sequence's pages lie behind `unused_cache_bytes` of others.
ExerciseResult run_exercise(const Exercise& exercise, std::unique_ptr<Backend> backend,
                            std::size_t unused_cache_bytes = 0, const TraceHook& trace = {});

Check compare_results(const std::string& name, const ExerciseResult& expected, const ExerciseResult& actual);

/// Names the first operation whose bits differ. The result before it, and both of its own, go to files of raw
/// fp32 values whose names begin with `prefix`.
std::string first_difference(const Exercise& exercise, const BackendMaker& expected,
                             const BackendMaker& actual, std::size_t unused_cache_bytes,
                             const std::filesystem::path& prefix);

}  // namespace isoprobe::kernels
