#include "kernels/check/selftest.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "kernels/check/workload.h"
#include "kernels/cpu/cpu_backend.h"
#include "kernels/reference/reference_backend.h"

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

const std::vector<float>& reference_logits() {
    static const std::vector<float> logits = [] {
        Model model = seeded_model(make_reference_backend());
        return seeded_logits(model, alone);
    }();
    return logits;
}

/// Catches a compiler or CPU that makes even the scalar reference round differently.
Check check_recorded_digest() {
    constexpr std::uint64_t recorded = 0x9053e3943bc70422;
    std::uint64_t digest = 0xcbf29ce484222325;  // FNV-1a over 32-bit words
    for (const float logit : reference_logits()) digest = (digest ^ OneLane::bits(logit)) * 0x100000001b3;
    std::ostringstream detail;
    detail << "digest " << std::hex << digest;
    if (digest != recorded) detail << ", recorded " << recorded;
    return {"the scalar reference gives the recorded bits",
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
    const std::vector<float> logits = seeded_logits(model, decoding_together);
    double error = 0;
    double size = 0;
    for (std::size_t i = 0; i < logits.size(); ++i) {
        error += std::pow(logits[i] - reference_logits()[i], 2);
        size += std::pow(reference_logits()[i], 2);
    }
    const double relative = std::sqrt(error / size);
    return {name, relative < 0.01 ? CheckResult::Pass : CheckResult::Fail,
            "relative error " + std::to_string(relative)};
}

}  // namespace

const char* name_of(CheckResult result) {
    if (result == CheckResult::Skipped) return "skipped";
    return result == CheckResult::Pass ? "pass" : "fail";
}

Check compare_bits(std::string name, std::span<const float> expected, std::span<const float> actual) {
    if (expected.size() != actual.size()) return {std::move(name), CheckResult::Fail, "the sizes differ"};
    std::ostringstream first;
    std::size_t differing = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
        if (OneLane::bits(expected[i]) == OneLane::bits(actual[i]) && !std::isnan(actual[i])) continue;
        if (differing++ == 0)
            first << std::setprecision(9) << i << ": " << actual[i] << " for " << expected[i];
    }
    const std::string values = std::to_string(expected.size()) + " values";
    if (differing == 0) return {std::move(name), CheckResult::Pass, values + " equal in every bit"};
    return {std::move(name), CheckResult::Fail,
            std::to_string(differing) + " of " + values + " differ, first at " + first.str()};
}

Check check_against_reference(std::string name, std::unique_ptr<Backend> backend) {
    Model model = seeded_model(std::move(backend));
    std::vector<float> expected;
    std::vector<float> actual;
    for (const Traffic& traffic : {alone, decoding_together, prefilling_together}) {
        const std::vector<float> logits = seeded_logits(model, traffic);
        actual.insert(actual.end(), logits.begin(), logits.end());
        expected.insert(expected.end(), reference_logits().begin(), reference_logits().end());
    }
    return compare_bits(std::move(name), expected, actual);
}

std::vector<Check> run_selftest() {
    std::vector<Check> checks{check_recorded_digest()};
    for (const InstructionSet* instructions : supported_instruction_sets()) {
        for (const int threads : {1, 3}) {
            auto backend = make_invariant_cpu_backend({threads, instructions});
            std::string name =
                "invariant (" + backend->info().device + ") equals the reference under any load";
            checks.push_back(check_against_reference(std::move(name), std::move(backend)));
        }
    }
    checks.push_back(check_standard_is_close());
    return checks;
}

bool all_passed(const std::vector<Check>& checks) {
    return std::ranges::none_of(checks, [](const Check& check) { return check.result == CheckResult::Fail; });
}

std::string format_checks(const std::vector<Check>& checks) {
    std::ostringstream text;
    for (const Check& check : checks) {
        text << std::left << std::setw(8) << name_of(check.result) << check.name << ": " << check.detail
             << '\n';
    }
    return text.str();
}

}  // namespace isoprobe::kernels
