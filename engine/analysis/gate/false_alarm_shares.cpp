#include "engine/analysis/gate/false_alarm_shares.h"

#include <algorithm>

namespace isoprobe {
namespace {

constexpr double share_for_flakiness = 0.2;
/// The rest of `most_false_alarms` is room for spells that the old run did not have.
constexpr double lone_comparison_false_alarm = 0.04;

double routes_in_all_evals(const Run& run) {
    const std::size_t probed = run.route_statuses.size() - run.skipped_routes().size();
    return static_cast<double>(run.suite->evals.size() * std::max<std::size_t>(1, probed));
}

double whole_comparison_false_alarm(const Run& run) {
    const bool has_rate_gate = std::ranges::any_of(run.suite->evals, [](const Eval& eval) {
        return !eval.pass_rates.empty() || !eval.agreement_gates.empty();
    });
    return (has_rate_gate ? baseline_false_alarm : lone_comparison_false_alarm) / routes_in_all_evals(run);
}

}  // namespace

double mean_and_case_false_alarm(const Run& run, const Eval& eval) {
    return eval.baseline_file.empty() ? comparison_false_alarm(run) : baseline_file_false_alarm(run);
}

double baseline_file_false_alarm(const Run& run) {
    return baseline_false_alarm / routes_in_all_evals(run);
}

double comparison_false_alarm(const Run& run) {
    return (1 - share_for_flakiness) * whole_comparison_false_alarm(run);
}

double flakier_false_alarm(const Run& run) {
    return share_for_flakiness * whole_comparison_false_alarm(run);
}

}  // namespace isoprobe
