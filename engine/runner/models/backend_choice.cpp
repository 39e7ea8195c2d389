#include "engine/runner/models/backend_choice.h"

#include <fmt/format.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "kernels/check/gpu_check.h"
#include "kernels/replay/replay_backend.h"

namespace isoprobe::runner {
namespace {

std::unique_ptr<kernels::Backend> replay_backend(const BackendOptions& options) {
    if (options.device == "cuda") throw InputError("replay runs on the CPU. Leave out --device cuda.");
    if (options.arithmetic == "fma") return kernels::make_invariant_cpu_backend(cpu_options(options));
    const kernels::TensorCore* core = kernels::find_tensor_core(options.arithmetic);
    if (core == nullptr)
        throw InputError("replay needs an arithmetic. Pass --arithmetic fma, ampere or hopper.");
    return kernels::make_replay_backend(*core, cpu_options(options));
}

std::unique_ptr<kernels::Backend> checked_gpu_backend(bool standard, const kernels::CpuOptions& host) {
    const kernels::Gpu& gpu = kernels::open_gpu();
    if (!standard)
        return gpu.make_invariant_backend(kernels::find_family(gpu, host), kernels::Spreading::AsNeeded);
    kernels::require_sound_standard(gpu, host);
    return gpu.make_standard_backend();
}

}  // namespace

kernels::CpuOptions cpu_options(const BackendOptions& options) {
    std::vector<std::string> names;
    for (const kernels::InstructionSet* set : kernels::supported_instruction_sets()) {
        if (options.instructions == "auto" || options.instructions == set->name)
            return {options.threads, set};
        names.emplace_back(set->name);
    }
    throw InputError(fmt::format("the {} kernels are not available on this CPU. Use one of: {}.",
                                 in_quotes(options.instructions), join(names)));
}

BackendChoice choose_backend(const BackendOptions& options) {
    if (options.kernels == "replay") return {replay_backend(options)};
    if (!options.arithmetic.empty())
        throw InputError(
            "only replay has a choice of arithmetic. Add --kernels replay, or drop --arithmetic.");
    const kernels::CpuOptions host = cpu_options(options);
    const bool standard = options.kernels == "standard";
    std::string reason;
    try {
        if (options.device != "cpu")
            return {checked_gpu_backend(standard, host), "it passed its check against the CPU"};
    } catch (const std::runtime_error& error) {
        reason = error.what();
        if (options.device == "cuda") throw InputError({"--device cuda"}, reason, "Use --device cpu");
    }
    return {standard ? kernels::make_standard_cpu_backend(host) : kernels::make_invariant_cpu_backend(host),
            reason};
}

}  // namespace isoprobe::runner
