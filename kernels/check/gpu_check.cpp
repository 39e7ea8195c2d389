#include "kernels/check/gpu_check.h"

#include <algorithm>
#include <stdexcept>

#include "kernels/replay/replay_backend.h"

namespace isoprobe::kernels {
namespace {

ExerciseResult run_startup_exercises(const BackendMaker& make, bool is_inexact = false) {
    ExerciseResult all;
    for (const Exercise& exercise : startup_exercises()) {
        // Rounding can send a token to another expert, and that is no small difference.
        if (is_inexact && exercise.shape.experts.count > 0) continue;
        ExerciseResult result = run_exercise(exercise, make());
        std::ranges::copy(result.logits, std::back_inserter(all.logits));
        std::ranges::move(result.choices, std::back_inserter(all.choices));
    }
    return all;
}

}  // namespace

const std::vector<Exercise>& startup_exercises() {
    static const std::vector<Exercise> exercises{
        // Three attention spans, and a chunk for each of the matmul's tile shapes.
        {"long",
         {.layers = 1,
          .hidden = 80,
          .mlp = 48,
          .heads = 3,
          .kv_heads = 1,
          .head_dim = 64,
          .vocabulary = 203,
          .context = 544},
         {12, 34, 1, 20, 464, 5, 1}},
        // Runs of several slices, and what Qwen3 adds.
        {"wide",
         {.layers = 1,
          .hidden = 1168,
          .mlp = 48,
          .heads = 1,
          .kv_heads = 1,
          .head_dim = 128,
          .vocabulary = 40,
          .context = 32,
          .tied_embedding = true,
          .head_norm = true},
         {4, 17, 9, 1}},
        // The largest head, and what Qwen2 adds.
        {"biased",
         {.layers = 2,
          .hidden = 32,
          .mlp = 16,
          .heads = 2,
          .kv_heads = 1,
          .head_dim = largest_head,
          .vocabulary = 1100,
          .context = 48,
          .qkv_bias = true},
         {35, 1}},
        // A mixture of experts, with Granite's factors.
        {"experts",
         {.layers = 1,
          .hidden = 32,
          .mlp = 16,
          .heads = 1,
          .kv_heads = 1,
          .head_dim = 32,
          .vocabulary = 40,
          .context = 48,
          .experts = {5, 2, true, true},
          .scales = {12, 0.03F, 0.22F, 0.17F}},
         {40, 1}}};
    return exercises;
}

const TensorCore& find_family(const Gpu& gpu, const CpuOptions& host) {
    const auto on_gpu = [&](Spreading spreading) {
        return run_startup_exercises([&] { return gpu.make_invariant_backend(hopper, spreading); });
    };
    const ExerciseResult spread = on_gpu(Spreading::AsNeeded);
    std::string differences;
    for (const TensorCore* family : tensor_cores) {
        const ExerciseResult replayed =
            run_startup_exercises([&] { return make_replay_backend(*family, host); });
        Check check = compare_results(family->name, replayed, spread);
        if (check.result == CheckResult::Pass)
            check = compare_results(family->name, replayed, on_gpu(Spreading::Never));
        if (check.result == CheckResult::Pass) return *family;
        differences += "; as " + check.name + ", " + check.detail;
    }
    throw std::runtime_error("the GPU does not give the bits of any known arithmetic" + differences);
}

Check check_gpu_standard(const Gpu& gpu, const CpuOptions& host) {
    constexpr double tolerance = 0.03;  // cuBLAS adds the residual before it rounds, which alone gives 0.007
    return compare_closely(
        "standard on the GPU agrees with the CPU within rounding",
        run_startup_exercises([&] { return make_invariant_cpu_backend(host); }, true).logits,
        run_startup_exercises([&] { return gpu.make_standard_backend(); }, true).logits, tolerance);
}

void require_sound_standard(const Gpu& gpu, const CpuOptions& host) {
    const Check check = check_gpu_standard(gpu, host);
    if (check.result != CheckResult::Pass)
        throw std::runtime_error("the GPU's standard kernels are wrong: " + check.detail);
}

}  // namespace isoprobe::kernels
