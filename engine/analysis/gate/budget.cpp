#include "engine/analysis/gate/budget.h"

#include <algorithm>
#include <cmath>

#include "engine/analysis/gate/fall_test.h"
#include "engine/analysis/gate/false_alarm_shares.h"
#include "engine/analysis/statistics/gate_errors.h"

namespace isoprobe {
namespace {

/// A scored eval's agreement is gated only where its suite asks for that. No score covers actions.
bool has_second_gate(const Eval& eval) {
    return eval.is_scored() && (!eval.agreement_gates.empty() || eval.level == Level::Actions);
}

RolloutRates series_of(const EvalResult& result, const Calibration& calibration,
                       const RouteCalibration& route) {
    return result.of_route(route.route).rate_to_calibrate(calibration.kind).series();
}

double false_alarm_on(const EvalResult& result, const Calibration& calibration, const RouteCalibration& route,
                      int rollouts) {
    const RolloutRates series = series_of(result, calibration, route);
    KnownSpells own;
    if (route.is_outlier) own.add(series);
    return gate_false_alarm(series, route.is_outlier ? own : calibration.spells, route.gate, rollouts);
}

int count_occasions(const Run& run, int eval) {
    constexpr std::int64_t hour_us = 3'600'000'000;
    std::vector<std::int64_t> starts;
    for (const Grid& grid : run.grids[eval]) {
        starts.resize(grid.rollouts, INT64_MAX);
        for (std::size_t cell = 0; cell < grid.cells.size(); ++cell) {
            std::int64_t& start = starts[cell % grid.rollouts];
            if (grid.cells[cell].started_us > 0) start = std::min(start, grid.cells[cell].started_us);
        }
    }
    std::erase(starts, INT64_MAX);
    std::ranges::sort(starts);
    int occasions = 1;
    for (std::size_t at = 1, first = 0; at < starts.size(); ++at) {
        if (starts[at] - starts[first] < hour_us) continue;
        first = at;
        ++occasions;
    }
    return occasions;
}

Coverage coverage_of(const Run& run, const Analysis& analysis) {
    std::optional<Coverage> least;
    for (const EvalResult& result : analysis.evals) {
        int rollouts = 0;
        for (const RouteResult& route : result.routes) {
            const Rate& rate = route.rate_to_calibrate(result.calibration.kind);
            rollouts = std::max(rollouts, static_cast<int>(rate.per_rollout.size()));
        }
        if (rollouts < 2) continue;
        const int occasions = count_occasions(run, result.eval);
        least = {std::min(rollouts, least ? least->rollouts : rollouts),
                 std::min(occasions, least ? least->occasions : occasions)};
    }
    return least.value_or(Coverage());
}

/// A gate that `calibrate --write` sets: that of an eval's main routes, or a fallback's.
class WrittenGate {
public:
    WrittenGate(const EvalResult& result, Calibration& calibration, std::optional<int> fallback)
        : result_(&result), calibration_(&calibration), fallback_(fallback) {
        set(value());
    }

    double false_alarm() const { return false_alarm_; }

    void lower_by_a_cent() {
        const double cents = std::round(100 * value());
        set((cents - 1) / 100);
        if (cents <= 2) false_alarm_ = 0;  // a gate of 0 could never fail, so it goes no lower
    }

private:
    double& value() { return fallback_ ? calibration_->fallback_gates.at(*fallback_) : *calibration_->gate; }

    void set(double gate) {
        value() = gate;
        false_alarm_ = 0;
        for (RouteCalibration& route : calibration_->routes) {
            if (fallback_ ? route.route != *fallback_ : calibration_->fallback_gates.contains(route.route))
                continue;
            route.gate = gate;
            if (!route.is_outlier)
                false_alarm_ += false_alarm_on(*result_, *calibration_, route, gate_rollouts);
        }
    }

    const EvalResult* result_;
    Calibration* calibration_;
    std::optional<int> fallback_;
    double false_alarm_ = 0;
};

void lower_gates(Analysis& analysis, double room) {
    std::vector<WrittenGate> gates;
    const auto add = [&](const EvalResult& result, Calibration& calibration) {
        if (calibration.gate > 0.01) gates.emplace_back(result, calibration, std::nullopt);
        for (const auto& [route, gate] : calibration.fallback_gates) {
            if (gate > 0.01) gates.emplace_back(result, calibration, route);
        }
    };
    for (EvalResult& result : analysis.evals) {
        add(result, result.calibration);
        if (has_second_gate(analysis.suite->evals[result.eval])) add(result, result.agreement_calibration);
    }
    const auto is_over = [&] {
        double sum = 0;
        for (const WrittenGate& gate : gates) sum += gate.false_alarm();
        return sum > room;
    };
    while (is_over()) std::ranges::max_element(gates, {}, &WrittenGate::false_alarm)->lower_by_a_cent();
}

void assess_gates(const EvalResult& result, Calibration& calibration) {
    for (RouteCalibration& route : calibration.routes) {
        const RolloutRates series = series_of(result, calibration, route);
        for (GateErrorRates& error_rates : route.by_rollouts) {
            error_rates.false_alarm = false_alarm_on(result, calibration, route, error_rates.rollouts);
            error_rates.detectable_drop = drop_caught_by_gate(series, route.gate, error_rates.rollouts);
        }
    }
}

void assess_budget(const Run& run, const EvalResult& result, Calibration& calibration) {
    const double significance = aspect_false_alarm(run, result) * share_for_means;
    for (RouteCalibration& route : calibration.routes) {
        const RolloutRates series = series_of(result, calibration, route);
        for (const int rollouts : assessed_rollouts)
            route.by_rollouts.push_back(
                {.rollouts = rollouts, .baseline_drop = drop_caught_by_test(series, significance, rollouts)});
    }
    assess_gates(result, calibration);
}

/// With under two rollouts outside it, a spell leaves nothing to test.
double chance_of_run_in_spell(const Calibration& calibration, int rollouts) {
    if (calibration.spells.empty()) return 0;
    const std::vector<double> chances = calibration.spells.chances(rollouts);
    return 1 - std::pow(1 - chances[rollouts] - chances[rollouts - 1], calibration.routes.size());
}

double sum_over_routes(const Calibration& calibration, int rollouts) {
    double sum = 0;
    for (const RouteCalibration& route : calibration.routes)
        sum += std::ranges::find(route.by_rollouts, rollouts, &GateErrorRates::rollouts)->false_alarm;
    return sum;
}

}  // namespace

double aspect_false_alarm(const Run& run, const EvalResult& result) {
    if (run.suite->evals[result.eval].is_scored() || result.routes.empty())
        return baseline_file_false_alarm(run);
    // The whole reply and each field are tested for a fall, and for new answers.
    return baseline_file_false_alarm(run) / (2 + 2 * static_cast<double>(result.routes[0].fields.size()));
}

void settle_budget(const Run& run, Analysis& analysis) {
    analysis.coverage = coverage_of(run, analysis);
    const double unseen = unseen_spell_chance(analysis.coverage.rollouts, analysis.coverage.occasions);
    // No gate can make up for a short calibration, so a provisional one is left as it is.
    if (analysis.coverage.rollouts >= calibration_rollouts)
        lower_gates(analysis, most_false_alarms - baseline_false_alarm - unseen);
    for (EvalResult& result : analysis.evals) {
        assess_budget(run, result, result.calibration);
        if (has_second_gate(run.suite->evals[result.eval]))
            assess_budget(run, result, result.agreement_calibration);
        if (!run.suite->evals[result.eval].is_scored()) result.agreement_calibration = result.calibration;
        for (RouteResult& route : result.routes) {
            for (std::optional<Budget>* own : {&route.pass_rate.budget, &route.own_agreement.budget}) {
                if (*own) (*own)->false_alarm = std::min(1.0, (*own)->false_alarm + unseen);
            }
        }
    }
    if (std::ranges::any_of(analysis.evals,
                            [](const EvalResult& each) { return each.calibration.has_budget; }))
        analysis.false_alarms = false_alarms_of(analysis, gate_rollouts);
}

void move_gates(const EvalResult& result, const std::map<int, double>& gates, Calibration& calibration) {
    for (RouteCalibration& route : calibration.routes) route.gate = gates.at(route.route);
    assess_gates(result, calibration);
}

FalseAlarms false_alarms_of(const Analysis& analysis, int rollouts, int eval, const Calibration* moved) {
    FalseAlarms found{
        .baseline = baseline_false_alarm,
        .unseen_spells = unseen_spell_chance(analysis.coverage.rollouts, analysis.coverage.occasions)};
    for (const EvalResult& result : analysis.evals) {
        found.gates +=
            sum_over_routes(moved != nullptr && result.eval == eval ? *moved : result.calibration, rollouts);
        if (has_second_gate(analysis.suite->evals[result.eval]))
            found.gates += sum_over_routes(result.agreement_calibration, rollouts);
        found.other_checks += result.other_checks_false_alarm;
        found.inconclusive =
            std::max(found.inconclusive, chance_of_run_in_spell(result.calibration, rollouts));
    }
    return found;
}

}  // namespace isoprobe
