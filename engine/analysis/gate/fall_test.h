// Did a route get worse on the same cases? `compare` and the check against a baseline file both ask here.
#pragma once

#include "engine/analysis/gate/rate.h"
#include "engine/analysis/statistics/broken_cases.h"

namespace isoprobe {

/// Of a route's false alarms. The rest is for the tests of single cases.
inline constexpr double share_for_means = 0.75;

struct FallRules {
    double false_alarm = 0;      ///< for the mean and the cases together
    double allowance = 0;        ///< a fall that shows nothing. With one, no single case counts as broken
    double unseen_variance = 0;  ///< of the earlier mean
};

struct Fall {
    Rate before, after;
    Metric p;  ///< of the mean. It takes two whole rollouts on each side
    bool fell = false, rose = false;
    bool has_collapsed = false;  ///< it fell by this, and not by `p`
    bool could_show = false;     ///< a fall to 0 would have been beyond the noise
    SpellsMet spells;
    bool may_be_spell = false;  ///< a spell cannot be told from a change, so the test was not made
    std::vector<CaseCounts> cases;
    std::vector<int> broken;  ///< places in `cases`
};

/// Both have the same cases, each with a reply. `spells` are those that the earlier run had, on any route: a
/// later run cannot excuse itself.
Fall test_fall(const Marks& before, const Marks& after, const KnownSpells& spells, const FallRules& rules);

inline constexpr const char* unknown_spell_in_words =
    "it was clearly worse for a part of the run, which may have been a bad spell. Run it again later";
/// What a reader must know of the rollouts that were left out, as a clause; empty if none were.
std::string spells_in_words(const Fall& fall);

}  // namespace isoprobe
