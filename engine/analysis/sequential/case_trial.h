#pragma once

#include "engine/analysis/sequential/sequential_plan.h"

namespace isoprobe {

/// Asks whether one case is broken, by sending it beside a steady case. A burst fails both, so only a miss
/// beside a hit counts against the case.
class CaseTrial {
public:
    /// Trial `number`, from 1, spends 1 / (number (number + 1)) of the cases' false alarms.
    CaseTrial(const SequentialPlan& plan, int case_index, int number);

    enum class State {
        Open,
        AwaitsPause,  ///< it failed this try
        Cleared,
        Broken,
        Undecided
    };
    State state() const { return state_; }
    int case_index() const { return case_index_; }

    void add_pair(bool hit, bool control_hit);
    /// After a round. The counts are of all the case's replies in this run.
    void judge(int hits, int replies);
    void begin_next_try();

private:
    const SequentialPlan* plan_;
    int case_index_, tries_;
    double usual_rate_;  // a little below the baseline's
    double needed_;      // this and the next two are logarithms
    double evidence_ = 0;
    double innocence_ = 0;
    int pairs_ = 0, hits_ = 0;
    int failed_tries_ = 0;
    bool missed_in_this_try_ = false;
    State state_ = State::Open;
};

}  // namespace isoprobe
