// The runner's invariant kernels beside llama.cpp, in one process, timed in turn. See docs/performance.md.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <map>
#include <numeric>

#include "engine/runner/models/loaded_model.h"
#include "engine/runner/models/weight_files.h"
#include "kernels/check/bench.h"
#include "kernels/check/check.h"
#include "kernels/check/cpu_limits.h"
#include "tests/llama_cpp/llama_side.h"
#include "tests/llama_cpp/runner_side.h"

namespace isoprobe::side_by_side {
namespace {

using kernels::Timing;
using Peers = std::vector<std::unique_ptr<LlamaSide>>;

const std::map<std::string, Workload> known_workloads{
    {"prefill", {1, 0, 128, 1}},      {"decode", {1, 128, 1, 16}},       {"parallel", {16, 128, 1, 4}},
    {"long-prefill", {1, 0, 512, 1}}, {"long-decode", {1, 1024, 1, 16}}, {"long-parallel", {16, 1024, 1, 2}}};

constexpr int rounds = 11;
constexpr int finalists = 2;
/// The runner rounds activations to bf16 and llama.cpp does not, which gives 0.01. A wrong RoPE gives over
/// 0.1.
constexpr double logit_tolerance = 0.05;
/// Rounding also changes which experts a few tokens get, which gives 0.05.
constexpr double logit_tolerance_with_experts = 0.08;

std::vector<kernels::TimedJob> jobs_of(const Peers& peers) {
    std::vector<kernels::TimedJob> jobs;
    for (const auto& peer : peers) jobs.emplace_back([&peer] { peer->run(); });
    return jobs;
}

/// Tries each setting, and keeps those with the shortest times.
Peers fastest_peers(const std::vector<LlamaSettings>& settings, const Workload& workload) {
    Peers all;
    for (const LlamaSettings& each : settings) all.push_back(std::make_unique<LlamaSide>(each, workload));
    const std::vector<Timing> trial = time_in_turn(jobs_of(all), 3, kernels::WarmUp::None);
    std::vector<std::size_t> ranks(all.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    std::ranges::sort(ranks, {}, [&](std::size_t index) { return trial[index].shortest; });
    Peers kept;
    for (const std::size_t index : ranks) {
        fmt::print("  trial      {:7.1f} tokens/s at best, {}\n",
                   workload.timed_tokens() / trial[index].shortest, all[index]->settings().name());
        if (kept.size() < finalists) kept.push_back(std::move(all[index]));
    }
    return kept;
}

/// CPU time that went to other processes or, on a virtual machine, to other guests. It slows llama.cpp, whose
/// threads all meet after each operation, more than the runner.
double seconds_taken_by_others() {
    std::ifstream totals("/proc/stat");
    std::string label;
    totals >> label;
    double busy = 0;
    for (const bool counts : {true, true, true, false, false, true, true, true}) {  // all but idle and iowait
        double ticks = 0;
        totals >> ticks;
        busy += counts ? ticks : 0;
    }
    return busy / static_cast<double>(sysconf(_SC_CLK_TCK)) -
           static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

void print_rate(const char* side, const Workload& workload, const Timing& timing, const std::string& note) {
    const double tokens = workload.timed_tokens();
    fmt::print("  {:10} {:7.1f} tokens/s ({:.1f} to {:.1f}), {}\n", side, tokens / timing.median,
               tokens / timing.longest, tokens / timing.shortest, note);
}

/// False if the two sides do not compute the same model.
bool compare(runner::LoadedModel& loaded, const std::vector<LlamaSettings>& settings,
             kernels::LimitProbes& probes, const Workload& workload) {
    fmt::print("\n{}\n", workload.name());
    const double taken_before = seconds_taken_by_others();
    const auto start = std::chrono::steady_clock::now();
    const Peers peers = fastest_peers(settings, workload);
    RunnerSide ours(*loaded.model, workload);
    ours.run();

    std::vector<kernels::TimedJob> jobs = jobs_of(peers);
    jobs.emplace_back([&] { ours.run(); });
    std::ranges::move(probes.jobs(), std::back_inserter(jobs));
    const std::vector<Timing> timings = time_in_turn(jobs, rounds, kernels::WarmUp::None);
    const std::size_t best =
        std::ranges::min_element(timings.begin(), timings.begin() + finalists, {}, &Timing::median) -
        timings.begin();
    const Timing& our_timing = timings[finalists];
    const kernels::CpuLimits limits = probes.limits(std::span(timings).subspan(finalists + 1));
    const Cost cost = cost_of(workload, loaded.config.shape);

    print_rate("llama.cpp", workload, timings[best], peers[best]->settings().name());
    print_rate("invariant", workload, our_timing, loaded.device);
    fmt::print("  ratio      {:7.2f}\n", timings[best].median / our_timing.median);
    fmt::print("  limits     invariant reaches {:.0f}% of {:.1f} GB/s and {:.0f}% of {:.0f} GFLOP/s\n",
               100 * cost.gigabytes / our_timing.median / limits.memory_gb_per_s, limits.memory_gb_per_s,
               100 * cost.gigaflop / our_timing.median / limits.fma_gflops, limits.fma_gflops);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    fmt::print("  load       others kept {:.2f} cores busy\n",
               std::max(0.0, seconds_taken_by_others() - taken_before) / elapsed.count());
    const kernels::Check same = kernels::compare_closely(
        "", peers[best]->logits(), ours.logits(),
        loaded.config.shape.experts.count > 0 ? logit_tolerance_with_experts : logit_tolerance);
    fmt::print("  same model {}: {}\n", name_of(same.result), same.detail);
    return same.result == kernels::CheckResult::Pass;
}

int run(const std::string& model, const std::vector<Workload>& workloads) {
    llama_log_set(
        [](ggml_log_level level, const char* text, void*) {
            if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
        },
        nullptr);
    llama_backend_init();
    runner::ModelOptions options{.model = model, .backend = {.device = "cpu"}};
    if (const char* instructions = std::getenv("INSTRUCTIONS")) options.backend.instructions = instructions;
    runner::LoadedModel loaded(options);
    const runner::WeightFiles files(runner::ModelFiles(model, options.revision));
    const auto weights = [&](const std::string& name, const std::vector<int>& sizes) {
        return files.read(name, sizes);
    };

    std::vector<llama_model_ptr> models;
    std::vector<LlamaSettings> settings;
    for (const ggml_type type : {GGML_TYPE_F16, GGML_TYPE_BF16}) {
        models.push_back(load_into_llama(loaded.config.shape, weights, type));
        for (const bool flash_attention : {false, true}) {
            for (const ggml_type cache : {GGML_TYPE_F16, GGML_TYPE_F32})
                settings.push_back(
                    {models.back().get(), type, flash_attention, cache, options.backend.threads});
        }
    }
    kernels::LimitProbes probes(runner::cpu_options(options.backend),
                                kernels::weight_bytes(loaded.config.shape));

    const char* tunables = std::getenv("GLIBC_TUNABLES");
    fmt::print("model      {}, {}\nllama.cpp  {}\ntunables   {}\ntimings    medians and ranges of {}\n",
               loaded.name, loaded.fingerprint, llama_print_system_info(), tunables ? tunables : "none",
               rounds);
    bool same = true;
    for (const Workload& workload : workloads) same = compare(loaded, settings, probes, workload) && same;
    return same ? 0 : 1;
}

}  // namespace
}  // namespace isoprobe::side_by_side

int main(int argc, char** argv) try {
    using namespace isoprobe::side_by_side;
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    std::vector<Workload> workloads;
    for (int index = 2; index < argc && known_workloads.contains(argv[index]); ++index)
        workloads.push_back(known_workloads.at(argv[index]));
    if (argc > 2 && std::ssize(workloads) == argc - 2) return run(argv[1], workloads);
    fmt::print(stderr, "usage: llama_cpp_bench MODEL [long-]prefill|decode|parallel...\n");
    return 2;
} catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 2;
}
