// The sequential gate on one route. It names a round of cases, is told which of their replies hit, and so on
// until it can decide. The same plan, seed and hits give the same rounds, so a run file can be replayed.
#pragma once

#include "engine/analysis/sequential/case_trial.h"
#include "engine/analysis/sequential/group_test.h"

namespace isoprobe {

class SequentialGate {
public:
    /// The plan needs `fewest_steady_cases`, and must outlive it.
    SequentialGate(const SequentialPlan& plan, std::uint64_t seed);

    bool is_over() const { return is_over_; }
    /// The cases to ask now. One may come several times.
    std::vector<int> round() const;
    /// Whether to wait first, for longer than a burst usually lasts.
    bool follows_pause() const { return follows_pause_; }
    /// One for each case of the round.
    void take(const std::vector<bool>& hits);

    int requests() const { return requests_; }
    /// About how many more a pass would take.
    int requests_left() const;
    SequentialFinding finding() const;

private:
    enum class Role {
        Turn,     ///< in its group
        Retest,   ///< after a miss
        Suspect,  ///< on trial
        Control   ///< a steady case's turn, beside a suspect
    };
    struct Ask {
        int case_index;
        Role role;
        std::size_t control = 0;  // of a suspect: its place in the round
    };
    struct CaseState {
        int hits = 0, replies = 0;
        bool is_in_doubt = false;  // it awaits a retest, or is on trial
    };

    void plan_round();
    void add_control(int suspect);
    void add_trials();
    void add_retests();
    void add_turns();
    bool add_turn(GroupTest& group, Role role);
    void take_reply(const Ask& ask, bool hit, const std::vector<bool>& hits);
    void judge_trials();
    void open_trial(int case_index);
    bool awaits_pause() const;
    void pause();
    void stop_undecided(const std::string& reason);
    GroupTest& group_of(int case_index) { return plan_->cases[case_index].is_steady ? steady_ : flaky_; }
    CaseTrial* trial_of(int case_index);

    const SequentialPlan* plan_;
    Random random_;
    GroupTest steady_, flaky_;
    std::size_t round_size_;
    std::vector<CaseState> cases_;
    std::vector<int> to_retest_;
    std::vector<CaseTrial> trials_;
    std::vector<Ask> round_;
    int trials_opened_ = 0, requests_ = 0, pauses_ = 0;
    bool follows_pause_ = false, controls_failed_ = false, is_over_ = false;
    std::string why_undecided_;
};

/// The mean number of requests in seeded runs of a route that behaves as in its baseline.
int expected_requests(const SequentialPlan& plan);

}  // namespace isoprobe
