#include "engine/analysis/sequential/case_trial.h"

#include <algorithm>
#include <cmath>

#include "engine/analysis/statistics/distributions.h"

namespace isoprobe {
namespace {

constexpr double stake = 0.9;
/// A steady case is cleared at these odds of hitting nine times in ten, against five.
constexpr double clearing_odds = 20;

double cautious_rate(const PlannedCase& each) {
    return beta_quantile(each.hits, each.replies - each.hits + 1, 0.2);
}

/// A cache can hold one of a flaky case's usual misses for a whole try, while every control hits.
int tries_for(const SequentialPlan& plan, const PlannedCase& each) {
    if (each.is_steady) return plan.tries;
    const double needed = std::log(plan.case_false_alarm / double(plan.flaky.cases.size())) /
                          std::log(1 - double(each.hits) / each.replies);
    return std::clamp(static_cast<int>(std::ceil(needed)), plan.tries, 3 * plan.tries);
}

}  // namespace

CaseTrial::CaseTrial(const SequentialPlan& plan, int case_index, int number)
    : plan_(&plan),
      case_index_(case_index),
      tries_(tries_for(plan, plan.cases[case_index])),
      usual_rate_(cautious_rate(plan.cases[case_index])),
      needed_(std::log(number * (number + 1.0) / plan.case_false_alarm)) {}

void CaseTrial::add_pair(bool hit, bool control_hit) {
    ++pairs_;
    hits_ += int{hit};
    // This factor has a mean of 1 or less under any burst that scales all cases alike.
    evidence_ += std::log(1 + stake * (usual_rate_ * double(control_hit) - double(hit)));
    if (hit) innocence_ += std::log(0.9 / 0.5);
    if (hit || !control_hit) return;
    innocence_ += std::log(0.1 / 0.5);
    missed_in_this_try_ = true;
}

void CaseTrial::judge(int hits, int replies) {
    const PlannedCase& planned = plan_->cases[case_index_];
    const bool failed_this_try = missed_in_this_try_ && evidence_ >= needed_ * (failed_tries_ + 1) / tries_;
    if (planned.is_steady ? innocence_ >= std::log(clearing_odds) : hits_ > 0) {
        state_ = State::Cleared;
    } else if (failed_this_try && failed_tries_ + 1 < tries_) {
        state_ = State::AwaitsPause;
    } else if (failed_this_try && plan_->is_worse_than_baseline(planned, hits, replies)) {
        state_ = State::Broken;
    } else if (pairs_ >= longest_trial) {
        state_ = hits_ > 0 ? State::Cleared : State::Undecided;
    }
}

void CaseTrial::begin_next_try() {
    if (state_ != State::AwaitsPause) return;
    state_ = State::Open;
    ++failed_tries_;
    missed_in_this_try_ = false;
}

}  // namespace isoprobe
