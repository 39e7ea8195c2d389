#include "engine/analysis/rollout_rates.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/analysis/distributions.h"

namespace isoprobe {
namespace {

constexpr int gate_rollouts = 10;
constexpr int calibration_rollouts = 50;

double count_of(const std::vector<double>& values) {
    return static_cast<double>(values.size());
}

/// The sum of (x[i] − mean)(x[i + lag] − mean).
double lagged_products(const std::vector<double>& values, std::size_t lag) {
    const double mean = mean_of(values);
    double sum = 0;
    for (std::size_t i = 0; i + lag < values.size(); ++i)
        sum += (values[i] - mean) * (values[i + lag] - mean);
    return sum;
}

/// The chance of a false alarm as judged from whole gate-sized blocks, which sees slow spells.
double block_false_alarm(const std::vector<double>& rates, double margin) {
    std::vector<double> means;
    for (auto block = rates.begin(); rates.end() - block >= gate_rollouts; block += gate_rollouts) {
        means.push_back(mean_of({block, block + gate_rollouts}));
    }
    const double blocks = count_of(means);
    const double variance = lagged_products(means, 0) / (blocks - 1);
    return student_cdf(-margin / std::sqrt(variance * (1 + 1 / blocks) + 1e-18), blocks - 1);
}

}  // namespace

double mean_of(const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / count_of(values);
}

double percentile(std::vector<double> values, double percent) {
    std::ranges::sort(values);
    const double place = percent / 100 * (count_of(values) - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                     place - std::floor(place));
}

double rollout_variance(const std::vector<double>& rates, int cases) {
    const double squares = lagged_products(rates, 0);
    const double correlation =
        squares < 1e-18 ? 0 : std::clamp(lagged_products(rates, 1) / squares, 0.0, 0.8);
    const double rollouts = count_of(rates);
    return squares / (rollouts - 1) * (1 + correlation) / (1 - correlation) + 1 / (rollouts * cases * cases);
}

std::optional<Interval> rerun_interval(const std::vector<double>& rates, int cases) {
    if (rates.size() < 2) return std::nullopt;
    const double rollouts = count_of(rates);
    const double half_width =
        student_quantile(0.975, rollouts - 1) * std::sqrt(rollout_variance(rates, cases) / rollouts) +
        1 / (cases * rollouts);
    return Interval{std::max(0.0, mean_of(rates) - half_width), std::min(1.0, mean_of(rates) + half_width)};
}

double recommended_gate(double p10) {
    // In whole cents: floor((p10 - 0.02) * 100) is a cent low for values such as 0.58.
    return std::max(0.0, std::floor(100 * p10 + 1e-9) - 2) / 100;
}

std::optional<Budget> recommend_budget(const std::vector<double>& rates, int cases) {
    if (rates.size() < 2) return std::nullopt;
    const double rollouts = count_of(rates);
    Budget budget{recommended_gate(percentile(rates, 10)), gate_rollouts};
    budget.provisional = rollouts < calibration_rollouts;
    const double margin = mean_of(rates) - budget.pass_rate;
    const double variance = rollout_variance(rates, cases) * (1 / rollouts + 1.0 / gate_rollouts);
    budget.false_alarm = std::max(0.001, student_cdf(-margin / std::sqrt(variance), rollouts - 1));
    if (!budget.provisional)
        budget.false_alarm = std::max(budget.false_alarm, block_false_alarm(rates, margin));

    // The drop that is caught 80% of the time. A drop adds variance of its own, hence the iteration.
    double drop = margin;
    for (int step = 0; step < 5; ++step) {
        drop = margin + student_quantile(0.8, rollouts - 1) *
                            std::sqrt(variance + std::max(drop, 0.0) / (gate_rollouts * double(cases)));
    }
    budget.detectable_drop = drop;
    return budget;
}

}  // namespace isoprobe
