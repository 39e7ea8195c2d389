#include "app/serve/checks.h"

#include <iostream>
#include <sstream>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "kernels/check/bench.h"
#include "kernels/check/recorded_steps.h"
#include "kernels/check/selftest.h"

namespace isoprobe::runner {
namespace {

Json checks_as_json(const std::vector<kernels::Check>& checks) {
    Json list = Json::array();
    for (const kernels::Check& check : checks) {
        list.push_back({{"name", check.name}, {"result", name_of(check.result)}, {"detail", check.detail}});
    }
    return {{"checks", list}};
}

Json bench_as_json(const kernels::BenchResult& result) {
    Json report = {{"device", result.device},
                   {"peer", result.peer},
                   {"matmul_shapes", result.matmul_shapes},
                   {"memory_gb_per_s", result.memory_gb_per_s},
                   {"skipped", result.skipped}};
    for (const kernels::MatmulTiming& timing : result.matmul) {
        report[timing.shape.empty() ? "matmul" : "matmul_by_shape"].push_back(
            {{"batch", timing.batch},
             {"shape", timing.shape.empty() ? Json() : Json(timing.shape)},
             {"invariant_gflops", timing.invariant_gflops},
             {"peer_gflops", timing.peer_gflops},
             {"ratio", timing.invariant_gflops / timing.peer_gflops},
             {"share_of_memory", timing.weight_gb_per_s / result.memory_gb_per_s}});
    }
    for (const kernels::ModelTiming& timing : result.model) {
        report["tokens_per_s"].push_back(
            {{"model", timing.model},
             {"workload", timing.workload},
             {"invariant", timing.invariant},
             {"standard", timing.standard},
             {"ratio", timing.invariant / timing.standard},
             {"share_of_memory", timing.weight_gb_per_s / result.memory_gb_per_s}});
    }
    return report;
}

std::vector<kernels::Check> check_vectors(const std::string& path, const kernels::TensorCore& core) try {
    std::istringstream lines(read_text_file(path));
    return check_recorded_steps(read_recorded_steps(lines, core), core);
} catch (const kernels::BadRecording& bad) {
    throw InputError({path, bad.line}, bad.problem,
                     "Give a, b, the accumulator and the result in hex, as recorded on a GPU of that family");
}

}  // namespace

int selftest_command(const std::string& vectors, const std::string& arithmetic, bool requires_gpu,
                     bool json) {
    std::vector<kernels::Check> checks;
    if (const auto* core = kernels::find_tensor_core(arithmetic)) checks = check_vectors(vectors, *core);
    std::ranges::move(kernels::run_selftest(requires_gpu), std::back_inserter(checks));
    std::cout << (json ? dump(checks_as_json(checks)) + "\n" : format_checks(checks));
    return all_passed(checks) ? ExitDone : ExitFailed;
}

int devices_command(bool json) {
    Json devices = Json::array();
    for (const char* mode : {"invariant", "standard"}) {
        Json& entry = devices.emplace_back(Json{{"kernels", mode}, {"gpu", false}, {"device", nullptr}});
        try {
            const BackendChoice choice = choose_backend({.kernels = mode});
            const std::string device = choice.backend->info().device;
            entry.update(
                {{"gpu", !device.starts_with("cpu")}, {"device", device}, {"reason", choice.reason}});
        } catch (const std::runtime_error& error) {
            entry["reason"] = error.what();
        }
        if (!json)
            std::cout << mode << ": " << (entry["device"].is_null() ? "none" : as_text(entry["device"]))
                      << " (" << as_text(entry["reason"]) << ")\n";
    }
    if (json) std::cout << dump(Json{{"devices", devices}}) << '\n';
    return ExitDone;
}

int bench_command(const BackendOptions& backend, int repeats, bool json) {
    std::cerr << "Timing the kernels; this takes a minute or more.\n";
    const kernels::BenchResult result = kernels::run_bench(backend.device, cpu_options(backend), repeats);
    std::cout << (json ? dump(bench_as_json(result)) + "\n" : format_bench(result));
    return ExitDone;
}

}  // namespace isoprobe::runner
