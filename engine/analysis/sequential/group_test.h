#pragma once

#include "engine/analysis/sequential/sequential_plan.h"
#include "engine/base/random.h"

namespace isoprobe {

/// Asks whether a group of cases fell together. That looks like a burst, except that it lasts, so one clean
/// try clears the group and only a bad one after every pause convicts it.
class GroupTest {
public:
    GroupTest(const PlannedGroup& planned, int tries, Random& random);

    enum class State { Open, AwaitsPause, Cleared, Fell };
    State state() const { return state_; }

    /// Its cases take turns, so that no reply is chosen by its result. Needs a case.
    int next_case() { return order_[turn_++ % order_.size()]; }
    int size() const { return static_cast<int>(order_.size()); }
    /// Those that have not had a turn.
    int cases_left() const { return size() - static_cast<int>(std::min(turn_, order_.size())); }
    /// The hits in a row that would clear it; 0 unless it is open.
    int hits_needed() const;

    void add(bool hit);
    void begin_next_try();
    CaseGroup summary() const;

private:
    const PlannedGroup* planned_;
    std::vector<int> order_;
    std::size_t turn_ = 0;
    int tries_left_;
    double log_odds_ = 0;  // of the fall
    double miss_chance_ = group_miss_chance;
    int hits_ = 0, replies_ = 0;
    State state_;
};

}  // namespace isoprobe
