#include "engine/analysis/statistics/rollout_rates.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/analysis/statistics/distributions.h"

namespace isoprobe {
namespace {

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

double sample_variance(const std::vector<double>& values) {
    return lagged_products(values, 0) / (count_of(values) - 1);
}

double welch_degrees(double first, double first_count, double second, double second_count) {
    return (first + second) * (first + second) /
           (first * first / (first_count - 1) + second * second / (second_count - 1));
}

double rollout_variance(const std::vector<double>& rates, int cases) {
    const double squares = lagged_products(rates, 0);
    const double correlation =
        squares < 1e-18 ? 0 : std::clamp(lagged_products(rates, 1) / squares, 0.0, 0.8);
    const double rollouts = count_of(rates);
    return squares / (rollouts - 1) * (1 + correlation) / (1 - correlation) + 1 / (rollouts * cases * cases);
}

std::optional<Interval> dataset_interval(const std::vector<double>& rates, int cases) {
    if (rates.size() < 2) return std::nullopt;
    const double rollouts = count_of(rates);
    const double half_width =
        student_quantile(0.975, rollouts - 1) * std::sqrt(rollout_variance(rates, cases) / rollouts) +
        1 / (cases * rollouts);
    return Interval{std::max(0.0, mean_of(rates) - half_width), std::min(1.0, mean_of(rates) + half_width)};
}

double p_of_fall(const RolloutRates& before, std::vector<double> after) {
    const double cases = before.cases;
    const auto angle = [&](double rate) {
        return std::asin(std::sqrt((std::max(rate, 0.0) * cases + 0.375) / (cases + 0.75)));
    };
    const double old_mean = mean_of(before.rates), inner_mean = std::clamp(old_mean, 0.01, 0.99);
    const double unseen = before.unseen_variance / (4 * inner_mean * (1 - inner_mean));
    const double flipped_from = std::max(old_mean, 1 / cases);
    const double flip = angle(flipped_from) - angle(flipped_from - 1 / cases);
    std::vector<double> earlier = before.rates;
    for (std::vector<double>* rates : {&earlier, &after})
        std::ranges::transform(*rates, rates->begin(), angle);
    // One estimate from both runs, since ten rollouts say little about their correlation.
    const double squares = lagged_products(earlier, 0) + lagged_products(after, 0);
    const double correlation =
        squares < 1e-18
            ? 0
            : std::clamp((lagged_products(earlier, 1) + lagged_products(after, 1)) / squares, 0.0, 0.8);
    const auto variance_of_mean = [&](const std::vector<double>& rates) {
        return (sample_variance(rates) * (1 + correlation) / (1 - correlation) +
                flip * flip / count_of(rates)) /
               count_of(rates);
    };
    const double of_old = variance_of_mean(earlier) + unseen, of_new = variance_of_mean(after);
    return student_cdf((mean_of(after) - mean_of(earlier)) / std::sqrt(of_old + of_new),
                       welch_degrees(of_old, count_of(earlier), of_new, count_of(after)));
}

}  // namespace isoprobe
