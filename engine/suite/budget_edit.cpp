#include "engine/suite/budget_edit.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/suite/suite_draft.h"
#include "engine/suite/suite_file.h"

namespace isoprobe {
namespace {

namespace fs = std::filesystem;

std::string spell_rate(double rate) {
    const std::string cents = fmt::format("{:.2f}", rate);
    return parse_number(cents) == rate ? cents : fmt::format("{}", rate);
}

void require_same_measure(const Suite& calibrated, const std::string& function, const Eval& eval,
                          const std::string& path) {
    const Eval& measured = *std::ranges::find(calibrated.evals, eval.name, &Eval::name);
    const bool imported = calibrated.routes[0].api.empty();  // then its requests and function are not known
    std::string unlike;
    if (measured.scorer.type != "recorded" && !scores_alike(measured, eval))
        unlike = "scorer, extraction or threshold";
    if (!imported && (measured.prompt != eval.prompt || measured.sampling != eval.sampling))
        unlike = "prompt or sampling";
    if (!imported && calibrated.function != function) unlike = "function";
    if (!unlike.empty())
        throw InputError({path}, "its " + unlike + " is not that of the run, so the budget would not fit",
                         "Calibrate on a run of the suite as it is now");
}

/// `key` is that of a gate, which is one number, or a mapping by route.
void write_gates(SuiteDraft& draft, const std::string& key, const std::map<std::string, double>& gates) {
    if (gates.size() == 1 && gates.contains("default") && draft.value(key))
        return draft.set(key, spell_rate(gates.at("default")));
    std::vector<std::pair<std::string, double>> listed(gates.begin(), gates.end());
    std::ranges::stable_partition(listed, [](const auto& gate) { return gate.first == "default"; });
    for (const auto& [name, rate] : listed) {
        if (parse_number(draft.value(key + pointer_step(name)).value_or("")) != rate)
            draft.set(key + pointer_step(name), spell_rate(rate));
    }
}

std::string gate_change(const Eval& before, const std::string& name, double rate) {
    const std::optional<double> old = before.gate_for({.name = name});
    const std::string gate =
        printable(before.name) + ": the gate" + (name == "default" ? "" : " of " + printable(name));
    if (!old) return fmt::format("{} is now {}; there was none.", gate, spell_rate(rate));
    if (*old == rate) return fmt::format("{} stays {}.", gate, spell_rate(rate));
    return fmt::format("{} was {} from {} to {}.", gate, rate < *old ? "LOWERED" : "raised", spell_rate(*old),
                       spell_rate(rate));
}

}  // namespace

std::vector<std::string> write_budgets(const std::string& suite_path, const Suite& calibrated,
                                       const std::vector<BudgetEdit>& edits) {
    const SuiteOverrides as_written{.takes_blank_pass_rate = true};
    Suite intended = load_suite(suite_path, as_written);
    SuiteDraft text(read_text_file(suite_path));
    std::vector<std::string> changes;
    for (const BudgetEdit& edit : edits) {
        const auto eval = std::ranges::find(intended.evals, edit.eval, &Eval::name);
        if (eval == intended.evals.end())
            throw InputError({suite_path}, "it has no eval " + in_quotes(edit.eval),
                             "Name the suite that the run came from");
        require_same_measure(calibrated, intended.function, *eval, suite_path);
        for (const auto& [name, rate] : edit.pass_rates) changes.push_back(gate_change(*eval, name, rate));
        for (const auto& [name, rate] : edit.pass_rates) {
            if (name != "default" && std::ranges::count(intended.routes, name, &Route::name) == 0) {
                throw InputError({suite_path}, "it has no route " + in_quotes(name),
                                 "Name the suite that the run came from");
            }
            eval->pass_rates[name] = rate;
        }
        eval->rollouts = edit.rollouts;
        const std::string place = "evals/" + std::to_string(eval - intended.evals.begin());
        write_gates(text, place + "/pass_rate", eval->pass_rates);
        text.set(place + "/rollouts", std::to_string(edit.rollouts));
    }

    const std::string draft = suite_path + "." + random_hex(4);
    write_file(draft, (read_file(suite_path).starts_with("\ufeff") ? "\ufeff" : "") + text.text());
    bool is_as_intended = false;
    try {
        is_as_intended = !text.was_rewritten() && load_suite(draft, as_written) == intended;
    } catch (const InputError&) {
        // Reported below, under the suite's own name.
    }
    if (!is_as_intended) {
        fs::remove(draft);
        throw InputError({suite_path},
                         "the edit would change more than the budget, as with anchors that other evals share",
                         "Set pass_rate and rollouts by hand");
    }
    fs::permissions(draft, fs::status(suite_path).permissions());
    fs::rename(draft, fs::canonical(suite_path));
    return changes;
}

}  // namespace isoprobe
