#pragma once

#include <utility>
#include <vector>

#include "engine/analysis/changes/comparison.h"

namespace isoprobe {

using Match = OldAndNew<int>;

std::vector<Match> match_evals(const Suite& before, const Suite& after);
/// By their rows, so that a case is still itself after the dataset is reordered.
std::vector<Match> match_cases(const Eval& before, const Eval& after);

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
};

}  // namespace isoprobe
