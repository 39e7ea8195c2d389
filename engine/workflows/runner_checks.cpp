#include "engine/workflows/runner_checks.h"

#include <thread>

#include "engine/base/json.h"
#include "engine/probe/local_runner.h"
#include "engine/workflows/evaluate.h"

namespace isoprobe {
namespace {

Json ask_runner(std::vector<std::string> command, const std::atomic<bool>& cancelled) {
    command.insert(command.begin(), runner_program());
    command.emplace_back("--json");
    const std::unique_ptr<ChildProcess> runner = start_command(command, "", "");
    for (; !runner->poll(); std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
        if (cancelled) throw std::runtime_error("it was cancelled");
    }
    std::optional<Json> answer = try_parse_json(runner->output_text());
    if (!answer)
        throw std::runtime_error("isoprobe-serve " + describe(*runner->poll()) + ": " +
                                 last_words(runner->error_text()));
    return std::move(*answer);
}

}  // namespace

std::vector<SelfCheck> run_self_test(const std::atomic<bool>& cancelled) {
    const Json answer = ask_runner({"selftest"}, cancelled);
    std::vector<SelfCheck> checks;
    for (const Json& check : member(answer, "checks"))
        checks.push_back(
            {string_member(check, "name"), string_member(check, "result"), string_member(check, "detail")});
    return checks;
}

DeterminismCost measure_determinism_cost(const std::string& device, const std::atomic<bool>& cancelled) {
    const Json answer = ask_runner({"bench", "--repeats=3", "--device=" + device}, cancelled);
    DeterminismCost cost{string_member(answer, "device"), string_member(answer, "peer")};
    for (const Json& row : member(answer, "tokens_per_s"))
        cost.speeds.push_back({string_member(row, "model") + ", " + string_member(row, "workload"),
                               row.at("invariant"), row.at("standard"), row.at("ratio")});
    return cost;
}

Suite load_lab(const SuiteOverrides& overrides) {
    Suite lab = load_suite(lab_suite_path(), overrides);
    const std::atomic<bool> never = false;
    const Json answer = ask_runner({"devices"}, never);
    for (const Json& choice : member(answer, "devices")) {
        if (member(choice, "gpu") != true) continue;
        const std::string kernels = string_member(choice, "kernels");
        const std::string model = lab.routes[0].model;
        lab.routes.push_back(
            {.name = "gpu-" + kernels,
             .region = kernels + " kernels on the GPU, under load",
             .model = model,
             .concurrency = 24,
             .local = {{"model", model}, {"device", "cuda"}, {"kernels", kernels}, {"threads", "1"}}});
    }
    return lab;
}

}  // namespace isoprobe
