#include "engine/analysis/sequential/sequential_plan.h"

#include <algorithm>
#include <cmath>

#include "engine/analysis/statistics/distributions.h"
#include "engine/analysis/statistics/gate_errors.h"

namespace isoprobe {
namespace {

// Of a route's false alarms.
constexpr double share_for_cases = 0.4;
constexpr double share_for_a_group = 0.3;
/// The chance that a try meets a burst, whatever came before its pause. The error rate rests on this. It is
/// taken to be higher where spells filled more of the baseline.
constexpr double least_burst_chance = 0.2, most_burst_chance = 0.5;

/// A case that hit less often is never sent.
constexpr double least_useful_rate = 0.2;
// The replies that an unchanged group may cost. They set the fall that a pass rules out.
constexpr double steady_replies = 160;
constexpr double steady_replies_a_case = 1.5;
constexpr double flaky_replies = 30;
constexpr double flaky_replies_a_case = 1.5;

std::vector<PlannedCase> count_outside_spells(const Marks& baseline) {
    const Rate rate = measure_rate(baseline, false);
    std::vector<Spell> spells = find_spells(rate.series());
    if (std::ssize(rate.per_rollout) - rollouts_in(spells) < fewest_baseline_rollouts) spells.clear();
    std::vector<PlannedCase> cases(baseline.cases());
    for (int index = 0; index < baseline.cases(); ++index) {
        std::string marks(baseline.of_case(index));
        for (const Spell& spell : spells) {
            for (int at = spell.first; at < spell.first + spell.length; ++at)
                marks[rate.whole_rollouts[at]] = mark::unknown;
        }
        const MarkCount count(marks);
        cases[index] = {count.hits, count.known};
    }
    return cases;
}

double burst_chance(const Marks& baseline, const std::vector<PlannedCase>& outside_spells) {
    double quiet = 0;
    for (const PlannedCase& each : outside_spells) quiet += each.replies;
    return std::clamp(1 - quiet / std::max(1, MarkCount(baseline.cells).known), least_burst_chance,
                      most_burst_chance);
}

bool is_useful(const PlannedCase& each) {
    return 2 * each.replies >= fewest_baseline_rollouts && each.hits >= least_useful_rate * each.replies;
}

/// A steady case missed 4% of its replies at most. Where most cases miss more, it is up to 10%.
double most_missed_by_steady(const std::vector<PlannedCase>& cases) {
    std::vector<double> missed;
    for (const PlannedCase& each : cases) {
        if (is_useful(each)) missed.push_back(1 - double(each.hits) / each.replies);
    }
    if (missed.empty()) return 0;
    std::ranges::nth_element(missed, missed.begin() + std::ssize(missed) / 2);
    return std::clamp(missed[missed.size() / 2], 0.04, 0.1) + 1e-9;
}

/// Cases are steady partly by luck. Those one miss from being steady tell how much (Good and Turing).
double usual_misses_of_steady(const SequentialPlan& plan, double most_missed) {
    double misses = 0;
    for (const PlannedCase& each : plan.cases) {
        const int missed = each.replies - each.hits;
        if (is_useful(each) && missed - 1 <= most_missed * each.replies) misses += missed;
    }
    return (misses + 2 * std::sqrt(misses) + 3) / std::max(1, plan.steady.replies);
}

/// The share of misses that Wald's test tells from `usual` in so many replies.
Metric share_told_from(double usual, double replies) {
    constexpr double smallest_fall = 0.01, highest = 0.97;
    const auto is_told = [&](double fallen) {
        const double evidence =
            usual * std::log(usual / fallen) + (1 - usual) * std::log((1 - usual) / (1 - fallen));
        return evidence * replies >= -std::log(group_miss_chance);
    };
    double low = usual + smallest_fall, high = highest;
    if (low >= high || !is_told(high)) return std::nullopt;
    for (int step = 0; step < 30; ++step) (is_told((low + high) / 2) ? high : low) = (low + high) / 2;
    return high;
}

/// Of these hits and misses, averaged over Jeffreys's prior on the chance of a hit.
double log_likelihood(int hits, int misses) {
    return log_beta(hits + 0.5, misses + 0.5) - log_beta(0.5, 0.5);
}

}  // namespace

int SequentialPlan::watched_cases() const {
    return static_cast<int>(std::ranges::count_if(cases, &PlannedCase::is_watched));
}

bool SequentialPlan::is_worse_than_baseline(const PlannedCase& each, int hits, int replies) const {
    if (double(hits) * each.replies >= double(each.hits) * replies) return false;
    // Two chances against the likeliest single one. Ville's inequality bounds this ratio at every moment.
    const double all_hits = each.hits + hits, all = each.replies + replies;
    const double as_one =
        all_hits * std::log(all_hits / all) + (all - all_hits) * std::log(1 - all_hits / all);
    const double as_two =
        log_likelihood(each.hits, each.replies - each.hits) + log_likelihood(hits, replies - hits);
    return as_two - as_one >= std::log(double(steady.cases.size() + flaky.cases.size()) / case_false_alarm);
}

SequentialPlan plan_sequential(const Marks& baseline, double false_alarm, int fixed_rollouts) {
    SequentialPlan plan{count_outside_spells(baseline)};
    const double most_missed = most_missed_by_steady(plan.cases);
    for (int index = 0; index < baseline.cases(); ++index) {
        PlannedCase& each = plan.cases[index];
        if (!is_useful(each)) continue;
        each.is_steady = each.replies - each.hits <= most_missed * each.replies;
        PlannedGroup& group = each.is_steady ? plan.steady : plan.flaky;
        group.cases.push_back(index);
        group.hits += each.hits;
        group.replies += each.replies;
    }
    plan.case_false_alarm = share_for_cases * false_alarm;
    plan.tries = static_cast<int>(
        std::ceil(std::log(share_for_a_group * false_alarm) / std::log(burst_chance(baseline, plan.cases))));
    for (PlannedCase& each : plan.cases)
        each.is_watched =
            each.is_steady || (is_useful(each) && plan.is_worse_than_baseline(each, 0, longest_trial));

    const double fixed_requests = double(baseline.cases()) * std::max(fixed_rollouts, gate_rollouts);
    plan.most_requests = static_cast<int>(std::clamp(fixed_requests, 1000.0, 1e9));
    plan.steady.usual = usual_misses_of_steady(plan, most_missed);
    plan.steady.fallen = share_told_from(plan.steady.usual,
                                         std::max(std::min(steady_replies, fixed_requests / 3),
                                                  steady_replies_a_case * double(plan.steady.cases.size())));
    if (plan.flaky.cases.empty()) return plan;
    plan.flaky.usual = 1 - binomial_interval(plan.flaky.hits, plan.flaky.replies - plan.flaky.hits).low;
    plan.flaky.fallen = share_told_from(
        plan.flaky.usual, std::max(flaky_replies, flaky_replies_a_case * double(plan.flaky.cases.size())));
    return plan;
}

}  // namespace isoprobe
