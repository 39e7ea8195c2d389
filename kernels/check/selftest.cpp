#include "kernels/check/selftest.h"

#include <algorithm>
#include <map>
#include <sstream>

#include "kernels/check/gpu_check.h"
#include "kernels/check/workload.h"
#include "kernels/cpu/cpu_backend.h"
#include "kernels/reference/reference_backend.h"
#include "kernels/replay/replay_backend.h"

namespace isoprobe::kernels {
namespace {

constexpr int sequence_length = 300;
constexpr Traffic alone{.largest_chunk = 1};
constexpr Traffic decoding_together{.largest_chunk = 1, .neighbours = 3, .seed = 1};
constexpr Traffic prefilling_together{.largest_chunk = 40, .neighbours = 3, .seed = 2};

Model seeded_model(std::unique_ptr<Backend> backend) {
    return {awkward_shape, seeded_weights(1), std::move(backend),
            capacity_for(prefilling_together, sequence_length)};
}

std::vector<float> seeded_logits(Model& model, const Traffic& traffic) {
    return logits_amid(model, seeded_tokens(2, sequence_length, awkward_shape.vocabulary), traffic);
}

std::vector<float> reference_logits(const std::string& arithmetic) {
    static std::map<std::string, std::vector<float>> known;
    if (!known.contains(arithmetic)) {
        Model model = seeded_model(make_reference_backend(find_tensor_core(arithmetic)));
        known[arithmetic] = seeded_logits(model, alone);
    }
    return known[arithmetic];
}

/// Catches a compiler or CPU that makes even the scalar reference round differently.
Check check_recorded_digest(const std::string& arithmetic, std::uint64_t recorded) {
    std::uint64_t digest = 0xcbf29ce484222325;  // FNV-1a over 32-bit words
    for (const float logit : reference_logits(arithmetic))
        digest = (digest ^ OneLane::bits(logit)) * 0x100000001b3;
    std::ostringstream detail;
    detail << "digest " << std::hex << digest;
    if (digest != recorded) detail << ", recorded " << recorded;
    return {"the scalar reference for " + arithmetic + " gives the bits recorded on a CPU",
            digest == recorded ? CheckResult::Pass : CheckResult::Fail, detail.str()};
}

Check check_standard_is_close() {
    std::string name = "standard agrees with the reference within rounding";
    std::unique_ptr<Backend> backend;
    try {
        backend = make_standard_cpu_backend({.threads = 2});
    } catch (const std::runtime_error& missing) {
        return {name, CheckResult::Skipped, missing.what()};
    }
    Model model = seeded_model(std::move(backend));
    return compare_closely(name, reference_logits("fma"), seeded_logits(model, decoding_together), 0.01);
}

}  // namespace

Check check_against_reference(std::unique_ptr<Backend> backend) {
    const BackendInfo info = backend->info();
    const std::vector<float> reference = reference_logits(info.arithmetic);
    Model model = seeded_model(std::move(backend));
    std::vector<float> expected;
    std::vector<float> actual;
    for (const Traffic& traffic : {alone, decoding_together, prefilling_together}) {
        const std::vector<float> logits = seeded_logits(model, traffic);
        actual.insert(actual.end(), logits.begin(), logits.end());
        expected.insert(expected.end(), reference.begin(), reference.end());
    }
    return compare_bits(
        info.kernels + " " + info.arithmetic + " (" + info.device + ") equals the reference under any load",
        expected, actual);
}

std::vector<Check> run_gpu_selftest() {
    const CpuOptions host{};
    const std::string name = "the GPU equals a CPU's replay";
    std::vector<Check> checks;
    CheckResult on_error = CheckResult::Skipped;
    try {
        const Gpu& gpu = open_gpu();
        on_error = CheckResult::Fail;
        const TensorCore& family = find_family(gpu, host);
        checks.push_back({name, CheckResult::Pass, std::string("its arithmetic is ") + family.name});
        checks.push_back(check_against_reference(gpu.make_invariant_backend(family, host)));
        checks.push_back(check_gpu_standard(gpu, host));
    } catch (const std::runtime_error& error) {
        checks.push_back({checks.empty() ? name : "the GPU's kernels run", on_error, error.what()});
    }
    return checks;
}

std::vector<Check> run_selftest() {
    std::vector<Check> checks{check_recorded_digest("fma", 0x9053e3943bc70422),
                              check_recorded_digest(ampere.name, 0x26f8cdcd4bf65fb9),
                              check_recorded_digest(hopper.name, 0x35dffffcb1831b15)};
    const auto check = [&](std::unique_ptr<Backend> backend) {
        checks.push_back(check_against_reference(std::move(backend)));
    };
    for (const InstructionSet* instructions : supported_instruction_sets()) {
        for (const int threads : {1, 3}) check(make_invariant_cpu_backend({threads, instructions}));
        for (const TensorCore* core : tensor_cores) check(make_replay_backend(*core, {2, instructions}));
    }
    checks.push_back(check_standard_is_close());
    std::ranges::move(run_gpu_selftest(), std::back_inserter(checks));
    return checks;
}

}  // namespace isoprobe::kernels
