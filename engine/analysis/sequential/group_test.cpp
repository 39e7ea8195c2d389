#include "engine/analysis/sequential/group_test.h"

#include <cmath>

namespace isoprobe {
namespace {

constexpr double odds_of_a_bad_try = 30;
/// A real fall must get through every try, so after a bad one the group is cleared less readily.
constexpr double later_miss_chance = group_miss_chance / 4;

double weight_of_hit(const PlannedGroup& group) {
    return std::log((1 - group.fallen.value_or(0)) / (1 - group.usual));
}

}  // namespace

GroupTest::GroupTest(const PlannedGroup& planned, int tries, Random& random)
    : planned_(&planned),
      order_(planned.cases),
      tries_left_(tries),
      state_(planned.fallen ? State::Open : State::Cleared) {
    random.shuffle(order_);
}

int GroupTest::hits_needed() const {
    if (state_ != State::Open) return 0;
    return static_cast<int>((std::log(miss_chance_) - log_odds_) / weight_of_hit(*planned_)) + 1;
}

void GroupTest::add(bool hit) {
    hits_ += int{hit};
    ++replies_;
    if (state_ != State::Open) return;
    log_odds_ += hit ? weight_of_hit(*planned_) : std::log(planned_->fallen.value_or(1) / planned_->usual);
    if (log_odds_ <= std::log(miss_chance_)) state_ = State::Cleared;
    if (log_odds_ >= std::log(odds_of_a_bad_try))
        state_ = --tries_left_ == 0 ? State::Fell : State::AwaitsPause;
}

void GroupTest::begin_next_try() {
    if (state_ != State::AwaitsPause) return;
    state_ = State::Open;
    log_odds_ = 0;
    miss_chance_ = later_miss_chance;
}

CaseGroup GroupTest::summary() const {
    return {size(),
            planned_->drop(),
            state_ == State::Fell,
            {planned_->hits, planned_->replies, hits_, replies_}};
}

}  // namespace isoprobe
