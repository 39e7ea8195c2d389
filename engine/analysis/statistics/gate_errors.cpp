#include "engine/analysis/statistics/gate_errors.h"

#include <algorithm>
#include <cmath>

#include "engine/analysis/statistics/distributions.h"
#include "engine/analysis/statistics/rollout_rates.h"

namespace isoprobe {
namespace {

constexpr double power = 0.8;

double rollouts_of(const RolloutRates& series) {
    return static_cast<double>(series.rates.size());
}

/// Of the gap between the mean of `series` and that of a new run.
double variance_of_gap(const RolloutRates& series, int rollouts) {
    return rollout_variance(series.rates, series.cases) * (1 / rollouts_of(series) + 1.0 / rollouts) +
           series.unseen_variance;
}

/// A drop adds variance of its own.
double variance_added_by(double drop, const RolloutRates& series, int rollouts) {
    return std::max(drop, 0.0) / (rollouts * double(series.cases));
}

double chance_under(const RolloutRates& series, double gate, int rollouts, double added_variance = 0) {
    return student_cdf(
        (gate - mean_of(series.rates)) / std::sqrt(variance_of_gap(series, rollouts) + added_variance),
        rollouts_of(series) - 1);
}

double chance_under_in_spells(const RolloutRates& series, const KnownSpells& spells, double gate,
                              int rollouts) {
    const RolloutRates quiet = without_spells(series, find_spells(series));
    if (spells.empty() || quiet.rates.size() < 2) return 0;
    const std::vector<double> chances = spells.chances(rollouts);
    const double depth = spells.mean_depth(), depth_variance = spells.depth_variance();
    double sum = 0;
    for (int count = 0; count <= rollouts; ++count) {
        const double share = double(count) / rollouts;
        sum += chances[count] * chance_under(quiet, gate + share * depth, rollouts,
                                             variance_added_by(share * depth, series, rollouts) +
                                                 share * share * depth_variance);
    }
    return sum;
}

}  // namespace

double recommended_gate(double p10) {
    // In whole cents: floor((p10 - 0.02) * 100) is a cent low for values such as 0.58.
    return std::max(0.0, std::floor(100 * p10 + 1e-9) - 2) / 100;
}

double gate_false_alarm(const RolloutRates& series, const KnownSpells& spells, double gate, int rollouts) {
    return std::max(chance_under(series, gate, rollouts),
                    chance_under_in_spells(series, spells, gate, rollouts));
}

double drop_caught_by_gate(const RolloutRates& series, double gate, int rollouts) {
    const double margin = mean_of(series.rates) - gate, variance = variance_of_gap(series, rollouts);
    const double deviations = student_quantile(power, rollouts_of(series) - 1);
    double drop = margin;
    for (int step = 0; step < 5; ++step)
        drop = margin + deviations * std::sqrt(variance + variance_added_by(drop, series, rollouts));
    return drop;
}

double drop_caught_by_test(const RolloutRates& series, double significance, int rollouts) {
    const double variance = rollout_variance(series.rates, series.cases);
    const double of_old = variance / rollouts_of(series) + series.unseen_variance;
    double drop = 0;
    for (int step = 0; step < 5; ++step) {
        const double of_new = variance / rollouts + variance_added_by(drop, series, rollouts);
        const double degrees = welch_degrees(of_old, rollouts_of(series), of_new, rollouts);
        drop = (student_quantile(1 - significance, degrees) + student_quantile(power, degrees)) *
               std::sqrt(of_old + of_new);
    }
    return drop;
}

double unseen_spell_chance(int rollouts, int occasions) {
    // If a spell ruins one run in q, a calibration as long as b runs misses it and the next run meets it with
    // chance q(1 − q)^b. At the worst q that is near 1 / (e(b + ½)), and this is about half of that.
    const double runs = double(std::min(rollouts, calibration_rollouts * occasions)) / gate_rollouts;
    return 1 / (6 * runs + 3);
}

}  // namespace isoprobe
