#include "kernels/check/selftest.h"

#include <algorithm>
#include <array>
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
constexpr Traffic decoding_alone{.largest_chunk = 1};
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
        known[arithmetic] = seeded_logits(model, decoding_alone);
    }
    return known[arithmetic];
}

struct RecordedDigest {
    const char* arithmetic;
    std::uint64_t digest;
};

/// Of the seeded model's logits, on x86-64.
constexpr std::array recorded_digests{RecordedDigest{"fma", 0x9053e3943bc70422},
                                      RecordedDigest{ampere.name, 0x26f8cdcd4bf65fb9},
                                      RecordedDigest{hopper.name, 0x35dffffcb1831b15}};

constexpr std::uint64_t recorded_draws = 0xe2182b632d8b6c48;  ///< from the logits of "fma"

Check compare_digest(const std::string& subject, const std::vector<float>& values, std::uint64_t recorded) {
    std::uint64_t digest = 0xcbf29ce484222325;  // FNV-1a over 32-bit words
    for (const float value : values) digest = (digest ^ OneLane::bits(value)) * 0x100000001b3;
    std::ostringstream detail;
    detail << "digest " << std::hex << digest;
    if (digest != recorded) detail << ", recorded " << recorded;
    return {subject + " gives the bits recorded on a CPU",
            digest == recorded ? CheckResult::Pass : CheckResult::Fail, detail.str()};
}

/// The token and logprob that each row of logits gives, greedily and under each kind of sampling in turn.
std::vector<float> seeded_draws(std::span<const float> logits, RelativeOdds relative_odds) {
    constexpr std::array<SamplingRule, 4> rules{
        {{.logprobs = true},
         {.temperature = 0.7F, .seed = 3, .logprobs = true},
         {.temperature = 1, .top_p = 0.9F, .seed = 4, .logprobs = true},
         {.temperature = 1.5F, .top_k = 20, .seed = 5, .logprobs = true}}};
    const std::size_t vocabulary = awkward_shape.vocabulary;
    std::vector<float> drawn;
    for (int row = 0; row < sequence_length; ++row) {
        const ScoredToken chosen = choose_token(logits.subspan(row * vocabulary, vocabulary),
                                                {rules[row % rules.size()], row}, relative_odds)
                                       .chosen;
        drawn.insert(drawn.end(), {static_cast<float>(chosen.token), chosen.logprob});
    }
    return drawn;
}

std::string described(const BackendInfo& info) {
    return info.kernels + " " + info.arithmetic + " (" + info.device + ")";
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
    for (const Traffic& traffic : {decoding_alone, decoding_together, prefilling_together}) {
        const std::vector<float> logits = seeded_logits(model, traffic);
        actual.insert(actual.end(), logits.begin(), logits.end());
        expected.insert(expected.end(), reference.begin(), reference.end());
    }
    return compare_bits(described(info) + " equals the reference under any load", expected, actual);
}

std::vector<Check> check_recorded_digests(const InstructionSet& instructions) {
    std::vector<Check> checks;
    const CpuOptions options{2, &instructions};
    for (const RecordedDigest& recorded : recorded_digests) {
        const TensorCore* core = find_tensor_core(recorded.arithmetic);
        Model model =
            seeded_model(core ? make_replay_backend(*core, options) : make_invariant_cpu_backend(options));
        std::vector<float> logits;
        const auto check = [&](const char* how, const Traffic& traffic) {
            logits = seeded_logits(model, traffic);
            checks.push_back(compare_digest(described(model.backend_info()) + how, logits, recorded.digest));
        };
        check(" prefilling", {.largest_chunk = prefilling_together.largest_chunk});
        if (core) continue;  // replay has the same code for any number of rows
        check(" decoding", decoding_alone);
        check(" decoding with others", decoding_together);
        checks.push_back(
            compare_digest("sampling", seeded_draws(logits, instructions.relative_odds), recorded_draws));
    }
    return checks;
}

std::vector<Check> run_gpu_selftest(bool requires_gpu) {
    const CpuOptions host{};
    const std::string name = "the GPU equals a CPU's replay";
    std::vector<Check> checks;
    CheckResult on_error = requires_gpu ? CheckResult::Fail : CheckResult::Skipped;
    try {
        const Gpu& gpu = open_gpu();
        on_error = CheckResult::Fail;
        const TensorCore& family = find_family(gpu, host);
        checks.push_back({name, CheckResult::Pass, std::string("its arithmetic is ") + family.name});
        checks.push_back(check_against_reference(gpu.make_invariant_backend(family, Spreading::AsNeeded)));
        checks.push_back(check_gpu_standard(gpu, host));
    } catch (const std::runtime_error& error) {
        checks.push_back({checks.empty() ? name : "the GPU's kernels run", on_error, error.what()});
    }
    return checks;
}

std::vector<Check> run_selftest(bool requires_gpu) {
    std::vector<Check> checks;
    checks.reserve(recorded_digests.size());
    // These catch a compiler or CPU that makes even the scalar reference round differently.
    for (const auto& [arithmetic, digest] : recorded_digests) {
        checks.push_back(compare_digest(std::string("the scalar reference for ") + arithmetic,
                                        reference_logits(arithmetic), digest));
    }
    const auto check = [&](std::unique_ptr<Backend> backend) {
        checks.push_back(check_against_reference(std::move(backend)));
    };
    for (const InstructionSet* instructions : supported_instruction_sets()) {
        for (const int threads : {1, 3}) check(make_invariant_cpu_backend({threads, instructions}));
        for (const TensorCore* core : tensor_cores) check(make_replay_backend(*core, {2, instructions}));
    }
    checks.push_back(check_standard_is_close());
    std::ranges::move(run_gpu_selftest(requires_gpu), std::back_inserter(checks));
    return checks;
}

}  // namespace isoprobe::kernels
