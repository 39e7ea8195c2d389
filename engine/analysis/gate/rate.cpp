#include "engine/analysis/gate/rate.h"

#include <algorithm>
#include <cmath>

#include "engine/analysis/statistics/distributions.h"
#include "engine/analysis/statistics/rollout_rates.h"

namespace isoprobe {
namespace {

struct CaseCount : MarkCount {
    std::string_view marks;
};

/// The cases that have at least one reply.
std::vector<CaseCount> count_cases(const Marks& marks) {
    std::vector<CaseCount> counts;
    for (int index = 0; index < marks.cases(); ++index) {
        const CaseCount count{MarkCount(marks.of_case(index)), marks.of_case(index)};
        if (count.known > 0) counts.push_back(count);
    }
    return counts;
}

/// A missing reply takes its case's rate: hard cases fail to answer more often, and leaving them out
/// would flatter the rollout. A rollout with under 90% of its replies is left out.
void measure_rollouts(const std::vector<CaseCount>& cases, int rollouts, int expected, Rate& rate) {
    std::vector<double> hits(rollouts);
    std::vector<int> answered(rollouts);
    for (const CaseCount& count : cases) {
        for (int rollout = 0; rollout < rollouts; ++rollout) {
            const bool is_known = count.marks[rollout] != mark::unknown;
            answered[rollout] += int{is_known};
            hits[rollout] += is_known ? double(count.marks[rollout] == mark::hit) : count.rate();
        }
    }
    for (int rollout = 0; rollout < rollouts; ++rollout) {
        if (answered[rollout] * 10.0 < expected * 9.0) continue;
        rate.per_rollout.push_back(hits[rollout] / static_cast<double>(cases.size()));
        rate.whole_rollouts.push_back(rollout);
    }
}

double noise_of_cases(const std::vector<CaseCount>& cases) {
    double variance = 0;
    for (const CaseCount& count : cases)
        variance += count.rate() * (count.known - count.hits) / std::max(1, count.known - 1);
    return std::sqrt(variance) / static_cast<double>(cases.size());
}

/// Clopper-Pearson, with each case's pass rate as a fractional success.
Interval new_cases_interval(const std::vector<CaseCount>& cases) {
    double right = 0;
    for (const CaseCount& count : cases) right += count.rate();
    return binomial_interval(right, static_cast<double>(cases.size()) - right);
}

/// Cochran's Q over the complete cases: do whole rollouts rise and fall together?
bool is_unsteady(const std::vector<CaseCount>& cases, int rollouts) {
    std::vector<double> passes(rollouts);
    double flakiness = 0;
    for (const CaseCount& count : cases) {
        if (count.known < rollouts) continue;
        flakiness += double(count.hits) * (rollouts - count.hits);
        for (int rollout = 0; rollout < rollouts; ++rollout)
            passes[rollout] += double(count.marks[rollout] == mark::hit);
    }
    if (flakiness == 0) return false;
    const double mean = mean_of(passes);
    double spread = 0;
    for (const double each : passes) spread += (each - mean) * (each - mean);
    return chi_squared_tail(rollouts * (rollouts - 1.0) * spread / flakiness, rollouts - 1) <= 0.01;
}

/// A case with fewer than k replies counts as 1 if all of them passed, and else as 0.
std::vector<double> pass_hat(const std::vector<CaseCount>& cases) {
    std::vector<double> curve(std::ranges::max(cases, {}, &CaseCount::known).known);
    for (const CaseCount& count : cases) {
        double chance = 1;
        for (int drawn = 0; drawn < std::ssize(curve) && chance > 0; ++drawn) {
            if (drawn < count.known) chance *= double(count.hits - drawn) / (count.known - drawn);
            curve[drawn] += chance;
        }
    }
    for (double& point : curve) point /= static_cast<double>(cases.size());
    return curve;
}

}  // namespace

MarkCount::MarkCount(std::string_view marks)
    : hits(static_cast<int>(std::ranges::count(marks, mark::hit))),
      known(hits + static_cast<int>(std::ranges::count(marks, mark::miss))) {}

std::string pass_marks(const Replies& replies, int route, int case_index) {
    std::string marks;
    for (const Outcome& outcome : replies.outcomes(route, case_index))
        marks += outcome.has_score() ? (replies.passes(outcome) ? mark::hit : mark::miss) : mark::unknown;
    return marks;
}

Marks pass_marks(const Replies& replies, int route) {
    Marks marks{replies.rollouts()};
    for (int index = 0; index < replies.cases(); ++index) marks.cells += pass_marks(replies, route, index);
    return marks;
}

double variance_of_luck(const Marks& marks) {
    constexpr double contested = 0.75;
    const std::vector<CaseCount> cases = count_cases(marks);
    std::vector<double> rates;
    for (const CaseCount& count : cases) {
        if (count.hits < contested * count.known) rates.push_back(double(count.hits) / count.known);
    }
    if (rates.empty()) return 0;
    const double mean = mean_of(rates);
    double squares = 0;
    for (const double rate : rates) squares += (rate - mean) * (rate - mean);
    return squares / double(cases.size() * cases.size());
}

Rate measure_rate(const Marks& marks, bool expects_every_case) {
    const std::vector<CaseCount> cases = count_cases(marks);
    const MarkCount all(marks.cells);
    Rate rate{.hits = all.hits, .replies = all.known, .cases = static_cast<int>(cases.size())};
    if (cases.empty()) return rate;
    rate.mean = all.rate();
    rate.new_cases = new_cases_interval(cases);
    rate.unsteady = is_unsteady(cases, marks.rollouts);
    rate.case_noise = noise_of_cases(cases);
    measure_rollouts(cases, marks.rollouts, expects_every_case ? marks.cases() : rate.cases, rate);
    if (rate.per_rollout.empty()) return rate;
    rate.p10 = percentile(rate.per_rollout, 10);
    rate.p5 = percentile(rate.per_rollout, 5);
    rate.worst = std::ranges::min(rate.per_rollout);
    rate.on_dataset = dataset_interval(rate.per_rollout, rate.cases);
    return rate;
}

double all_pass(int passes, int replies, int k) {
    double chance = 1;
    for (int drawn = 0; drawn < std::min(k, replies) && chance > 0; ++drawn)
        chance *= double(passes - drawn) / (replies - drawn);
    return chance;
}

void measure_pass_rate(const Replies& replies, RouteResult& result) {
    const Marks marks = pass_marks(replies, result.route);
    result.pass_rate = measure_rate(marks, replies.run().design.knows_requests());
    if (result.pass_rate.mean) result.pass_hat = pass_hat(count_cases(marks));
}

}  // namespace isoprobe
