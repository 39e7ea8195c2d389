#include "engine/analysis/statistics/rollout_rates.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/analysis/statistics/distributions.h"

namespace isoprobe {
namespace {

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

/// The chance of a false alarm as judged from whole gate-sized blocks, which sees correlated bursts.
double block_false_alarm(const std::vector<double>& rates, double margin, int rollouts) {
    std::vector<double> means;
    for (auto block = rates.begin(); rates.end() - block >= rollouts; block += rollouts) {
        means.push_back(mean_of({block, block + rollouts}));
    }
    const double blocks = count_of(means);
    if (blocks < 5) return 0;
    const double variance = lagged_products(means, 0) / (blocks - 1);
    return student_cdf(-margin / std::sqrt(variance * (1 + 1 / blocks) + 1e-18), blocks - 1);
}

/// Welch-Satterthwaite, for two means with these variances from these many rollouts.
double welch_degrees(double first, double first_count, double second, double second_count) {
    return (first + second) * (first + second) /
           (first * first / (first_count - 1) + second * second / (second_count - 1));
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

GateErrorRates assess_gate(const std::vector<double>& rates, int cases, double gate, int rollouts,
                           double unseen_variance) {
    const double seen = count_of(rates);
    const double margin = mean_of(rates) - gate;
    const double variance = rollout_variance(rates, cases);
    const double of_gap = variance * (1 / seen + 1.0 / rollouts) + unseen_variance;
    GateErrorRates error_rates{rollouts, std::max(0.001, student_cdf(-margin / std::sqrt(of_gap), seen - 1)),
                               margin, 0};
    if (seen >= calibration_rollouts)
        error_rates.false_alarm =
            std::max(error_rates.false_alarm, block_false_alarm(rates, margin, rollouts));

    // Blocks of another size are another noisy estimate; a shorter run must never look the safer one.
    if (rollouts < gate_rollouts && margin > 0)
        error_rates.false_alarm =
            std::max(error_rates.false_alarm,
                     assess_gate(rates, cases, gate, gate_rollouts, unseen_variance).false_alarm);

    // A drop adds variance of its own, hence the iteration.
    for (int step = 0; step < 5; ++step) {
        const auto added_by = [&](double drop) { return std::max(drop, 0.0) / (rollouts * double(cases)); };
        error_rates.detectable_drop = margin + student_quantile(0.8, seen - 1) *
                                                   std::sqrt(of_gap + added_by(error_rates.detectable_drop));
        const double of_new = variance / rollouts + added_by(error_rates.baseline_drop);
        const double degrees = welch_degrees(variance / seen, seen, of_new, rollouts);
        error_rates.baseline_drop =
            (student_quantile(1 - fall_significance, degrees) + student_quantile(0.8, degrees)) *
            std::sqrt(variance / seen + of_new);
    }
    return error_rates;
}

std::optional<Budget> recommend_budget(const std::vector<double>& rates, int cases, double allowance,
                                       double unseen_variance) {
    if (rates.size() < 2) return std::nullopt;
    const double gate = recommended_gate(percentile(rates, 10) - allowance);
    const GateErrorRates error_rates = assess_gate(rates, cases, gate, gate_rollouts, unseen_variance);
    return Budget{gate, gate_rollouts, error_rates.false_alarm, error_rates.detectable_drop,
                  rates.size() < calibration_rollouts};
}

double p_of_fall(const std::vector<double>& before, const std::vector<double>& after, int cases) {
    const double of_old = rollout_variance(before, cases) / count_of(before);
    const double of_new = rollout_variance(after, cases) / count_of(after);
    return student_cdf((mean_of(after) - mean_of(before)) / std::sqrt(of_old + of_new),
                       welch_degrees(of_old, count_of(before), of_new, count_of(after)));
}

double p_of_fall_near_one(std::vector<double> before, std::vector<double> after, int cases,
                          double unseen_variance) {
    const double old_mean = std::clamp(mean_of(before), 0.01, 0.99);
    const double unseen = unseen_variance / (4 * old_mean * (1 - old_mean));
    const auto angle = [&](double rate) {
        return std::asin(std::sqrt((std::max(rate, 0.0) * cases + 0.375) / (cases + 0.75)));
    };
    for (std::vector<double>* rates : {&before, &after})
        std::ranges::transform(*rates, rates->begin(), angle);
    // One estimate from both runs, since ten rollouts say little about their correlation.
    const double squares = lagged_products(before, 0) + lagged_products(after, 0);
    const double correlation =
        squares < 1e-18
            ? 0
            : std::clamp((lagged_products(before, 1) + lagged_products(after, 1)) / squares, 0.0, 0.8);
    const double flip = angle(1) - angle(1 - 1.0 / cases);
    const auto variance_of_mean = [&](const std::vector<double>& rates) {
        const double count = count_of(rates);
        return (lagged_products(rates, 0) / (count - 1) * (1 + correlation) / (1 - correlation) +
                flip * flip / count) /
               count;
    };
    const double of_old = variance_of_mean(before) + unseen, of_new = variance_of_mean(after);
    return student_cdf((mean_of(after) - mean_of(before)) / std::sqrt(of_old + of_new),
                       welch_degrees(of_old, count_of(before), of_new, count_of(after)));
}

}  // namespace isoprobe
