#include "engine/analysis/over_time/shift_test.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace isoprobe {
namespace {

// In standard deviations. With these an alarm takes three steps, so one burst raises none.
constexpr double shift_step_cap = 4;
constexpr double shift_step_slack = 1;
constexpr double shift_alarm_score = 8;

}  // namespace

void ShiftTest::Spread::add(const Spread& more) {
    steps += more.steps;
    reply_squares += more.reply_squares;
    step_squares += more.step_squares;
}

ShiftTest::ShiftTest(int smallest_step, double allowance, bool both_ways) : allowance_(allowance) {
    for (const int factor : {1, 4, 16, 64}) {
        cusums_.push_back({smallest_step * factor, 1});
        if (both_ways) cusums_.push_back({smallest_step * factor, -1});
    }
}

std::optional<std::size_t> ShiftTest::take(double residual, std::size_t place) {
    residuals_.emplace_back(residual, place);
    for (Cusum& cusum : cusums_) {
        cusum.sum += residual;
        cusum.squares += residual * residual;
        if (residuals_.size() % cusum.step == 0 && end_step(cusum)) return start_of(cusum);
    }
    return std::nullopt;
}

bool ShiftTest::end_step(Cusum& cusum) const {
    const double sum = std::exchange(cusum.sum, 0);
    cusum.doubtful.add({1, std::exchange(cusum.squares, 0), sum * sum});
    if (const Spread& known = cusum.known; known.steps >= 2) {
        // The noise is the largest of: one reply, that of independent replies, and that of whole steps.
        const double noise =
            std::sqrt(std::max(1.0, std::max(known.reply_squares, known.step_squares) / known.steps));
        const double deviation = (cusum.sign * sum - allowance_ * cusum.step) / noise;
        cusum.score = std::max(0.0, cusum.score + std::min(deviation, shift_step_cap) - shift_step_slack);
    }
    if (cusum.score == 0) cusum.known.add(std::exchange(cusum.doubtful, {}));
    return cusum.score >= shift_alarm_score;
}

/// The likeliest place for a jump from 0 to the level of the last steps.
std::size_t ShiftTest::start_of(const Cusum& cusum) const {
    const std::size_t first =
        residuals_.size() - static_cast<std::size_t>(cusum.doubtful.steps + 1) * cusum.step;
    double sum = 0, best = -1;
    std::size_t start = residuals_.back().second;
    for (std::size_t at = residuals_.size(); at-- > first;) {
        sum += cusum.sign * residuals_[at].first;
        const double evidence = sum / std::sqrt(double(residuals_.size() - at));
        if (evidence > best) start = residuals_[at].second;
        best = std::max(best, evidence);
    }
    return start;
}

}  // namespace isoprobe
