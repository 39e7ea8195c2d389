// What the sequential gate watches on one route, and how much evidence it needs, by the baseline.
#pragma once

#include "engine/analysis/gate/rate.h"

namespace isoprobe {

inline constexpr int fewest_baseline_rollouts = 5;
inline constexpr int fewest_steady_cases = 5;
/// The most replies that one trial of a suspect case takes.
inline constexpr int longest_trial = 60;
/// The chance that one try clears a group which fell by its `drop`.
inline constexpr double group_miss_chance = 0.02;

struct PlannedCase {
    int hits = 0, replies = 0;  ///< in the baseline, outside its spells
    bool is_steady = false;
    bool is_watched = false;  ///< it hit so often that a break could be shown
};

/// Wald's test of a group's share of misses: is it still `usual`, or is it `fallen`?
struct PlannedGroup {
    std::vector<int> cases;
    double usual = 0;           ///< a little above the baseline's, which may have been lucky
    Metric fallen;              ///< empty if no fall could be shown
    int hits = 0, replies = 0;  ///< in the baseline

    Metric drop() const { return fallen ? Metric(*fallen - 1 + double(hits) / replies) : Metric(); }
};

struct SequentialPlan {
    std::vector<PlannedCase> cases;
    PlannedGroup steady, flaky;
    double case_false_alarm = 0;  ///< for all cases together
    int tries = 0;                ///< in which a finding must hold, with a pause between them
    int most_requests = 0;

    int watched_cases() const;
    /// Whether these replies are worse than the case's baseline beyond chance, however often that is asked.
    bool is_worse_than_baseline(const PlannedCase& each, int hits, int replies) const;
};

/// `baseline` has every case of the eval. `false_alarm` is this route's share.
SequentialPlan plan_sequential(const Marks& baseline, double false_alarm, int fixed_rollouts);

}  // namespace isoprobe
