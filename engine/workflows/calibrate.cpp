#include "engine/workflows/calibrate.h"

#include <algorithm>

#include "engine/analysis/changes/baseline_summary.h"
#include "engine/analysis/statistics/gate_errors.h"
#include "engine/base/error.h"
#include "engine/store/joined_runs.h"
#include "engine/store/run_reader.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/judge_meanings.h"

namespace isoprobe {

Run read_calibration(const std::vector<std::string>& paths, const std::atomic<bool>& cancelled,
                     const ProgressReport& report) {
    std::vector<Run> runs;
    for (const std::string& path : paths) {
        const Run& run = runs.emplace_back(RunReader(path, RedactedCopy::Accepted).take());
        require_representative(run, "it gives no calibration");
        require_whole(run);
    }
    Run joined = join_runs(std::move(runs));
    if (paths.size() > 1) judge_meanings(joined, Judges::UsualModelOnly, {}, cancelled, report);
    return joined;
}

Run compared_as_in(const std::string& suite_path, Run run, const std::atomic<bool>& cancelled,
                   const ProgressReport& report) {
    const Suite suite = load_suite(suite_path, {.takes_blank_gates = true});
    const std::shared_ptr<const Suite> stored = run.suite;
    // Rules that the run got after it ran are to be written to the suite, unless that has looser ones.
    const bool keeps_own_rules = run.scored_again || !run.design.knows_requests();
    run = with_evals(std::move(run), [&](Eval& eval) {
        const Eval* now = eval_in(suite, *stored, eval.name);
        if (now != nullptr && (!keeps_own_rules || now->groups_replies() || now->level > eval.level))
            eval.compare_as(*now);
        if (now == nullptr) return;
        // Checks that the run did not declare still add to the false alarms of the suite.
        if (eval.agreement_gates.empty() && eval.is_scored()) eval.agreement_gates = now->agreement_gates;
        if (!eval.case_floor) eval.case_floor = now->case_floor;
        if (!eval.pass_hat_gate)
            std::tie(eval.pass_hat_gate, eval.pass_hat_k) = std::pair(now->pass_hat_gate, now->pass_hat_k);
    });
    judge_meanings(run, Judges::UsualModelOnly, {}, cancelled, report);
    return run;
}

BudgetEdit recommended_budget(const Suite& suite, const EvalResult& result) {
    const Eval& eval = suite.evals[result.eval];
    BudgetEdit edit{.eval = eval.name, .rollouts = gate_rollouts};
    for (const Calibration* calibration : {&result.calibration, &result.agreement_calibration}) {
        if (!calibration->gate) continue;
        Gates& gates = edit.gates(calibration->kind);
        gates["default"] = *calibration->gate;
        for (const RouteCalibration& route : calibration->routes) {
            // A route with a gate of its own in the suite would not feel a new default.
            const Route& spec = suite.routes[route.route];
            if (spec.fallback || eval.gates(calibration->kind).contains(spec.name))
                gates[spec.name] = route.gate;
        }
    }
    return edit;
}

std::vector<std::string> write_contract(const std::string& suite_path, const Run& run,
                                        std::vector<BudgetEdit> budgets) {
    const std::vector<Eval>& evals = run.suite->evals;
    for (BudgetEdit& budget : budgets) {
        const auto eval = std::ranges::find(evals, budget.eval, &Eval::name) - evals.begin();
        if (!run.redacted) budget.baseline = summarise_as_baseline(run, static_cast<int>(eval));
    }
    return write_budgets(suite_path, *run.suite, budgets);
}

}  // namespace isoprobe
