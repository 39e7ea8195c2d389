#pragma once

#include <utility>
#include <vector>

#include "engine/analysis/changes/comparison.h"

namespace isoprobe {

using Match = OldAndNew<int>;

std::vector<Match> match_evals(const Suite& before, const Suite& after);
/// By their rows, so that a case is still itself after the dataset is reordered.
std::vector<Match> match_cases(const Eval& before, const Eval& after);

inline constexpr int old_side = 0;
inline constexpr int new_side = 1;

/// One eval as two runs have it.
struct RunPair {
    RunPair(const Run& old_run, const Run& new_run, Match evals);

    const Run& before;
    const Run& after;
    Match eval;
    const Eval& old_eval;
    const Eval& new_eval;
    std::vector<Match> routes;  ///< that both probed
    std::vector<Match> cases;

    std::vector<Change> changes() const;
    /// A route's old and new replies as two routes of one run, so that the usual measures apply. Cases that
    /// either side never answered are left out, or their difficulty would not cancel.
    Run side_by_side(Match route, bool scored) const;
};

}  // namespace isoprobe
