#include "kernels/check/gpu_stages.h"

#include <fstream>
#include <map>

#include "kernels/check/attention_bench.h"
#include "kernels/check/copies.h"
#include "kernels/check/gpu_check.h"
#include "kernels/check/recorded_steps.h"
#include "kernels/check/selftest.h"
#include "kernels/model/thread_pool.h"
#include "kernels/replay/replay_backend.h"

namespace isoprobe::kernels {
namespace {

CpuOptions all_cpus() {
    return {.threads = available_cpus()};
}

bool report(const StageSetting& setting, const std::vector<Check>& checks) {
    setting.out << format_checks(checks) << std::flush;
    return all_passed(checks);
}

bool record_steps(const StageSetting& setting) {
    std::vector<RecordedStep> steps = read_recorded_steps(setting.in, hopper);
    for (RecordedStep& step : steps) step.result = setting.gpu.mma_chain(step.a, step.b, step.accumulator);
    std::ofstream(setting.folder / "recorded-steps.txt") << format_recorded_steps(steps);
    std::vector<Check> failed;
    for (const TensorCore* core : tensor_cores) {
        const std::vector<Check> checks = check_recorded_steps(steps, *core, {});
        if (all_passed(checks)) return report(setting, checks);
        failed.push_back(checks[0]);
    }
    return report(setting, failed);
}

std::string locate_fault(const StageSetting& setting, const Exercise& exercise, const TensorCore& family,
                         Spreading spreading, std::size_t unused_cache_bytes) {
    return first_difference(
        exercise, [&] { return make_replay_backend(family, all_cpus()); },
        [&] { return setting.gpu.make_invariant_backend(family, spreading); }, unused_cache_bytes,
        setting.folder /
            (exercise.name + "-" + family.name + (spreading == Spreading::Never ? "-unspread" : "")));
}

bool run_startup_trial(const StageSetting& setting) try {
    return report(setting,
                  {{"the start-up trial", CheckResult::Pass, find_family(setting.gpu, all_cpus()).name}});
} catch (const std::runtime_error& error) {
    report(setting, {{"the start-up trial", CheckResult::Fail, error.what()}});
    for (const TensorCore* family : tensor_cores) {
        for (const Exercise& exercise : startup_exercises()) {
            for (const Spreading spreading : {Spreading::AsNeeded, Spreading::Never})
                setting.out << exercise.name << ", as " << family->name << ": "
                            << locate_fault(setting, exercise, *family, spreading, 0) << std::endl;
        }
    }
    return false;
}

bool run_self_test(const StageSetting& setting) {
    return run_startup_trial(setting) &&
           report(setting, setting.is_small ? std::vector{check_gpu_standard(setting.gpu, {})}
                                            : run_gpu_selftest(true));
}

std::vector<Exercise> real_shapes() {
    const std::vector<int> chunks{700, 1, 128, 40, 200, 17, 9, 4, 1};
    const auto two_layers = [](ModelConfig shape) {
        shape.layers = 2;
        shape.tied_embedding = true;  // halves the weights that have to be drawn
        return shape;
    };
    return {{"SmolLM2-135M", smollm2_shape, chunks, 20},
            {"Llama-3-8B", two_layers(llama3_8b_shape), chunks, 4},
            {"Qwen2.5-7B", two_layers(qwen25_7b_shape), chunks, 4},
            {"Qwen3-0.6B", two_layers(qwen3_06b_shape), chunks, 4}};
}

bool compare_with_replay(const StageSetting& setting) {
    const TensorCore& family = find_family(setting.gpu, all_cpus());
    const std::size_t unused_bytes =
        setting.is_small ? 1'000'000 : 4'400'000'000;  // past any offset of 32 bits
    bool passed = true;
    for (const Exercise& exercise :
         setting.is_small ? std::vector{startup_exercises().back()} : real_shapes()) {
        Check check = compare_results(
            exercise.name + " equals its replay",
            run_exercise(exercise, make_replay_backend(family, all_cpus())),
            run_exercise(exercise, setting.gpu.make_invariant_backend(family, Spreading::AsNeeded),
                         unused_bytes));
        if (report(setting, {check})) continue;
        passed = false;
        setting.out << locate_fault(setting, exercise, family, Spreading::AsNeeded, unused_bytes)
                    << std::endl;
    }
    return passed;
}

constexpr ModelConfig smallest_shape{.layers = 1,
                                     .hidden = 32,
                                     .mlp = 32,
                                     .heads = 2,
                                     .kv_heads = 1,
                                     .head_dim = 32,
                                     .vocabulary = 64,
                                     .context = 64};

bool count_replies_to_copies(const StageSetting& setting) {
    const CopiesPlan plan = setting.is_small ? CopiesPlan{smallest_shape, 10, 40, 3, 8} : CopiesPlan();
    // The family only names the arithmetic.
    const int invariant =
        count_distinct_replies(plan, setting.gpu.make_invariant_backend(hopper, Spreading::AsNeeded));
    const int standard = count_distinct_replies(plan, setting.gpu.make_standard_backend());
    return report(setting,
                  {{"distinct replies to " + std::to_string(plan.copies) + " copies under load",
                    invariant == 1 ? CheckResult::Pass : CheckResult::Fail,
                    "invariant " + std::to_string(invariant) + ", standard " + std::to_string(standard)}});
}

BenchPlan plan_of(const StageSetting& setting) {
    BenchPlan plan = gpu_bench_plan();
    if (!setting.is_small) return plan;
    plan.models = {plan.matmuls = {"a tiny model", smallest_shape}};
    plan.batches = {1, 40};
    plan.decode_batches = {2};
    plan.contexts = {16, 40};
    plan.repeats = 1;
    return plan;
}

bool time_kernels(const StageSetting& setting) {
    // The stage may run out of time on its largest model.
    const std::filesystem::path draft = setting.folder / "bench-so-far.txt";
    const auto keep = [&](const BenchResult& so_far) { std::ofstream(draft) << format_bench(so_far); };
    setting.out << format_bench(run_gpu_bench(plan_of(setting), setting.gpu, all_cpus(), keep));
    std::filesystem::remove(draft);
    return true;
}

bool time_our_attention(const StageSetting& setting) {
    setting.out << time_attention(plan_of(setting),
                                  *setting.gpu.make_invariant_backend(hopper, Spreading::AsNeeded));
    return true;
}

bool describe_gpu(const StageSetting& setting) {
    setting.out << setting.gpu.description() << '\n';
    return true;
}

}  // namespace

bool run_gpu_stage(const std::string& name, const StageSetting& setting) {
    static const std::map<std::string, bool (*)(const StageSetting&)> stages{
        {"describe", describe_gpu},  {"steps", record_steps},          {"trial", run_startup_trial},
        {"selftest", run_self_test}, {"replay", compare_with_replay},  {"copies", count_replies_to_copies},
        {"bench", time_kernels},     {"attention", time_our_attention}};
    if (!stages.contains(name)) throw std::invalid_argument("there is no stage " + name);
    return stages.at(name)(setting);
}

}  // namespace isoprobe::kernels
