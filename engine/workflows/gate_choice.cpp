#include "engine/workflows/gate_choice.h"

#include <algorithm>

#include "engine/analysis/changes/baseline_summary.h"
#include "engine/analysis/gate/budget.h"
#include "engine/analysis/gate/fall_test.h"
#include "engine/analysis/gate/false_alarm_shares.h"
#include "engine/analysis/sequential/sequential_forecast.h"
#include "engine/analysis/statistics/distributions.h"
#include "engine/analysis/statistics/gate_errors.h"

namespace isoprobe {
namespace {

/// As `calibrate --write` would leave it, but for the gates: a baseline always meets those that it gave.
Suite calibrated_suite(const Run& run) {
    Suite suite = *run.suite;
    for (int index = 0; index < std::ssize(suite.evals); ++index) {
        Eval& eval = suite.evals[index];
        eval.baseline = summarise_as_baseline(run, index);
        eval.baseline_file = eval.name;
        eval.rollouts = gate_rollouts;
        eval.pass_rates.clear();
        for (auto& [route, gate] : eval.agreement_gates) gate = 0;
    }
    return suite;
}

Spending spending_in(const Run& run, int eval, int route, std::int64_t requests) {
    if (!run.suite->routes[route].api.empty() && !run.redacted)
        return spending_on(run.suite->routes[route], run.suite->evals[eval], requests);
    return {requests, 0, std::nullopt, std::nullopt, std::nullopt};
}

/// Those on which ten misses would be beyond chance, even with the plain correction for their number.
int count_breakable(const Run& run, const EvalResult& result, std::size_t column) {
    const Eval& eval = run.suite->evals[result.eval];
    if (eval.uses_meaning() && eval.meaning.is_local() && !eval.is_scored()) return 0;
    // Whole replies that never agree say nothing of their fields, which are tested one by one.
    if (!eval.is_scored() && std::ranges::any_of(result.routes[column].fields, [](const FieldResult& field) {
            return field.agreement >= 0.99;
        }))
        return static_cast<int>(result.cases.size());
    const double significance =
        aspect_false_alarm(run, result) * (1 - share_for_means) / static_cast<double>(result.cases.size());
    return static_cast<int>(std::ranges::count_if(result.cases, [&](const CaseResult& each) {
        const CaseOnRoute& cell = each.routes[column];
        const int replies = eval.is_scored() ? cell.scored : cell.ok;
        const int hits = eval.is_scored() ? cell.passes : cell.ok - cell.disagreeing;
        return replies > 0 && 2 * hits >= replies &&
               fisher_fewer(hits, replies, 0, gate_rollouts) <= significance;
    }));
}

Metric drop_caught_on(const EvalResult& result, int route) {
    const auto found = std::ranges::find(result.calibration.routes, route, &RouteCalibration::route);
    if (found == result.calibration.routes.end()) return std::nullopt;
    const GateErrorRates& rates =
        *std::ranges::find(found->by_rollouts, gate_rollouts, &GateErrorRates::rollouts);
    return std::min(rates.detectable_drop, rates.baseline_drop);
}

/// The worst of the drops that are added. One that is not caught at all makes it empty.
class WorstDrop {
public:
    void add(Metric drop) {
        is_caught_ = is_caught_ && drop && *drop < 1;
        worst_ = std::max(worst_, drop);
    }
    Metric value() const { return is_caught_ ? worst_ : Metric(); }

private:
    Metric worst_;
    bool is_caught_ = true;
};

class OptionTally {
public:
    void add(const SequentialForecast& where, const Spending& spending, int breakable, Metric drop,
             Metric flaky_drop) {
        spending_ += spending;
        int& fewest = breakable_.try_emplace(where.eval, breakable).first->second;
        fewest = std::min(fewest, breakable);
        drop_.add(drop);
        if (where.flaky_cases > 0) flaky_drop_.add(flaky_drop);
    }

    GateOption option(double false_alarm) const {
        GateOption option{spending_, false_alarm, 0, drop_.value(), flaky_drop_.value()};
        for (const auto& [eval, cases] : breakable_) option.breakable_cases += cases;
        return option;
    }

private:
    Spending spending_;
    std::map<int, int> breakable_;  // by eval
    WorstDrop drop_, flaky_drop_;
};

}  // namespace

std::string check_that_needs_fixed_run(const Suite& suite) {
    if (suite.determinism.required) return "determinism";
    for (const Eval& eval : suite.evals) {
        if (eval.case_floor) return check_name::case_floor;
        if (eval.pass_hat_gate) return check_name::pass_hat;
    }
    return "";
}

std::optional<GateChoice> weigh_gates(const Run& run, const Analysis& analysis) {
    if (!analysis.false_alarms) return std::nullopt;
    GateChoice choice;
    for (const Eval& eval : run.suite->evals) choice.cases += static_cast<int>(eval.cases.size());
    if (const std::string check = check_that_needs_fixed_run(*run.suite); !check.empty())
        choice.why_not_sequential = "it cannot make the suite's " + check + " check";
    OptionTally fixed, sequential;
    for (const SequentialForecast& each :
         forecast_sequential(calibrated_suite(run), run.skipped_routes().empty())) {
        const EvalResult& result = analysis.evals[each.eval];
        const auto cases = std::ssize(result.cases);
        const Metric drop = drop_caught_on(result, each.route);
        fixed.add(each, spending_in(run, each.eval, each.route, cases * gate_rollouts),
                  count_breakable(run, result, result.column_of(each.route)), drop,
                  drop ? Metric(*drop * double(cases) / std::max(1, each.flaky_cases)) : drop);
        sequential.add(each, spending_in(run, each.eval, each.route, each.requests), each.watched_cases,
                       each.steady_drop, each.flaky_drop);
        choice.has_flaky_cases = choice.has_flaky_cases || each.flaky_cases > 0;
        if (choice.why_not_sequential.empty() && !each.why_unfit.empty())
            choice.why_not_sequential = run.suite->routes[each.route].name + " " + each.why_unfit;
    }
    choice.fixed = fixed.option(analysis.false_alarms->total());
    if (choice.why_not_sequential.empty()) choice.sequential = sequential.option(sequential_false_alarm);
    return choice;
}

}  // namespace isoprobe
