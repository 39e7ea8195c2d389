#include "kernels/check/gpu_check.h"

#include <numeric>
#include <stdexcept>

#include "kernels/check/workload.h"
#include "kernels/replay/replay_backend.h"

namespace isoprobe::kernels {
namespace {

/// Long enough for two attention spans, with chunks for each of the matmul's tile shapes.
constexpr ModelConfig long_trial{.layers = 1,
                                 .hidden = 80,
                                 .mlp = 176,
                                 .heads = 4,
                                 .kv_heads = 2,
                                 .head_dim = 32,
                                 .vocabulary = 203,
                                 .context = 320};
/// Rows wider than a block, and what Qwen adds.
constexpr ModelConfig wide_trial{.layers = 2,
                                 .hidden = 1040,
                                 .mlp = 272,
                                 .heads = 1,
                                 .kv_heads = 1,
                                 .head_dim = 128,
                                 .vocabulary = 300,
                                 .context = 16,
                                 .tied_embedding = true,
                                 .qkv_bias = true,
                                 .head_norm = true};

struct Trial {
    std::vector<float> logits;
    std::vector<Choice> choices;
};

void run_chunks(const ModelConfig& shape, const std::vector<int>& chunks, const BackendMaker& make,
                Trial& trial) {
    std::vector<std::int32_t> pages(divide_up(shape.context, page_tokens));
    std::iota(pages.rbegin(), pages.rend(), 0);
    Model model(shape, seeded_weights(3), make(),
                {shape.context, shape.context, static_cast<int>(pages.size())});
    int position = 0;
    for (const int count : chunks) {
        Batch batch;
        const int scored = std::max(1, count - 1);
        batch.add(seeded_tokens(position, count, shape.vocabulary), position, pages, scored);
        position += count;
        model.forward(batch);
        std::ranges::copy(model.logits(), std::back_inserter(trial.logits));
        for (const Draw& draw : {Draw{}, Draw{{.temperature = 1, .logprobs = true}}})
            std::ranges::move(model.choose(std::vector(scored, draw)), std::back_inserter(trial.choices));
    }
}

Trial run_trial(const BackendMaker& make) {
    Trial trial;
    run_chunks(long_trial, {12, 33, 1, 230, 5, 1}, make, trial);
    run_chunks(wide_trial, {4, 1}, make, trial);
    return trial;
}

}  // namespace

const TensorCore& find_family(const Gpu& gpu, const CpuOptions& host) {
    const Trial on_gpu = run_trial([&] { return gpu.make_invariant_backend(hopper, host); });
    std::string differences;
    for (const TensorCore* family : tensor_cores) {
        const Trial replayed = run_trial([&] { return make_replay_backend(*family, host); });
        const Check logits = compare_bits(family->name, replayed.logits, on_gpu.logits);
        if (logits.result == CheckResult::Pass && replayed.choices == on_gpu.choices) return *family;
        differences += "; as " + logits.name + ", " +
                       (logits.result == CheckResult::Pass ? "it chooses other tokens" : logits.detail);
    }
    throw std::runtime_error("the GPU does not give the bits of any known arithmetic" + differences);
}

Check check_gpu_standard(const Gpu& gpu, const CpuOptions& host) {
    constexpr double tolerance = 0.03;  // cuBLAS adds the residual before it rounds, which alone gives 0.007
    return compare_closely("standard on the GPU agrees with the CPU within rounding",
                           run_trial([&] { return make_invariant_cpu_backend(host); }).logits,
                           run_trial([&] { return gpu.make_standard_backend(host); }).logits, tolerance);
}

void require_sound_standard(const Gpu& gpu, const CpuOptions& host) {
    const Check check = check_gpu_standard(gpu, host);
    if (check.result != CheckResult::Pass)
        throw std::runtime_error("the GPU's standard kernels are wrong: " + check.detail);
}

}  // namespace isoprobe::kernels
