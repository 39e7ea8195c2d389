#include "engine/analysis/gate/pass_rate.h"

#include <algorithm>
#include <cmath>

#include "engine/analysis/statistics/distributions.h"
#include "engine/analysis/statistics/rollout_rates.h"

namespace isoprobe {
namespace {

struct CaseCount {
    std::span<const Outcome> outcomes;
    int ok = 0;
    int passes = 0;

    double rate() const { return double(passes) / ok; }
};

/// The cases that have at least one reply.
std::vector<CaseCount> count_cases(const Replies& replies, int route) {
    std::vector<CaseCount> counts;
    for (int index = 0; index < replies.cases(); ++index) {
        CaseCount count{replies.outcomes(route, index)};
        for (const Outcome& outcome : count.outcomes) {
            count.ok += outcome.has_score() ? 1 : 0;
            count.passes += replies.passes(outcome) ? 1 : 0;
        }
        if (count.ok > 0) counts.push_back(count);
    }
    return counts;
}

/// A missing reply takes its case's rate: hard cases fail to answer more often, and leaving them out
/// would flatter the rollout. A rollout with under 90% of its replies is left out.
std::vector<double> rates_by_rollout(const Replies& replies, const std::vector<CaseCount>& cases) {
    const int expected =
        !replies.run().design.knows_requests() ? static_cast<int>(cases.size()) : replies.cases();
    std::vector<double> passes(replies.rollouts());
    std::vector<int> answered(replies.rollouts());
    for (const CaseCount& count : cases) {
        for (int rollout = 0; rollout < replies.rollouts(); ++rollout) {
            const Outcome& outcome = count.outcomes[rollout];
            answered[rollout] += outcome.has_score() ? 1 : 0;
            passes[rollout] += outcome.has_score() ? double(replies.passes(outcome)) : count.rate();
        }
    }
    std::vector<double> rates;
    for (int rollout = 0; rollout < replies.rollouts(); ++rollout) {
        if (answered[rollout] * 10.0 >= expected * 9.0)
            rates.push_back(passes[rollout] / static_cast<double>(cases.size()));
    }
    return rates;
}

/// Clopper-Pearson, with each case's pass rate as a fractional success.
Interval new_cases_interval(const std::vector<CaseCount>& cases) {
    double right = 0;
    for (const CaseCount& count : cases) right += count.rate();
    const double wrong = static_cast<double>(cases.size()) - right;
    return {right <= 0 ? 0 : beta_quantile(right, wrong + 1, 0.025),
            wrong <= 0 ? 1 : beta_quantile(right + 1, wrong, 0.975)};
}

/// Cochran's Q over the complete cases: do whole rollouts rise and fall together?
bool is_unsteady(const Replies& replies, const std::vector<CaseCount>& cases) {
    const int rollouts = replies.rollouts();
    std::vector<double> passes(rollouts);
    double flakiness = 0;
    for (const CaseCount& count : cases) {
        if (count.ok < rollouts) continue;
        flakiness += double(count.passes) * (rollouts - count.passes);
        for (int rollout = 0; rollout < rollouts; ++rollout)
            passes[rollout] += double(replies.passes(count.outcomes[rollout]));
    }
    if (flakiness == 0) return false;
    const double mean = mean_of(passes);
    double spread = 0;
    for (const double each : passes) spread += (each - mean) * (each - mean);
    return chi_squared_tail(rollouts * (rollouts - 1.0) * spread / flakiness, rollouts - 1) <= 0.01;
}

/// A case with fewer than k replies counts as 1 if all of them passed, and else as 0.
std::vector<double> pass_hat(const std::vector<CaseCount>& cases) {
    std::vector<double> curve(std::ranges::max(cases, {}, &CaseCount::ok).ok);
    for (const CaseCount& count : cases) {
        double chance = 1;
        for (int drawn = 0; drawn < std::ssize(curve) && chance > 0; ++drawn) {
            if (drawn < count.ok) chance *= double(count.passes - drawn) / (count.ok - drawn);
            curve[drawn] += chance;
        }
    }
    for (double& point : curve) point /= static_cast<double>(cases.size());
    return curve;
}

}  // namespace

void measure_pass_rate(const Replies& replies, RouteResult& result) {
    const std::vector<CaseCount> cases = count_cases(replies, result.route);
    if (cases.empty()) return;
    PassRate& rate = result.pass_rate;
    double passes = 0;
    double scored = 0;
    for (const CaseCount& count : cases) {
        passes += count.passes;
        scored += count.ok;
    }
    rate.mean = passes / scored;
    result.scored_cases = static_cast<int>(cases.size());
    rate.new_cases = new_cases_interval(cases);
    rate.unsteady = is_unsteady(replies, cases);
    result.pass_hat = pass_hat(cases);
    rate.per_rollout = rates_by_rollout(replies, cases);
    if (rate.per_rollout.empty()) return;
    rate.p10 = percentile(rate.per_rollout, 10);
    rate.p5 = percentile(rate.per_rollout, 5);
    rate.worst = std::ranges::min(rate.per_rollout);
    rate.rerun = rerun_interval(rate.per_rollout, result.scored_cases);
    result.budget = recommend_budget(rate.per_rollout, result.scored_cases);
}

}  // namespace isoprobe
