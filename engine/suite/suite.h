// A suite with every default filled in and its datasets read: what a run needs, and its file keeps.
#pragma once

#include "engine/scoring/eval.h"

namespace isoprobe {

struct Determinism {
    bool required = false;
    Level level = Level::Bytes;
    double max_age_seconds = 24 * 3600;
    int min_cases = 30;
    int min_rollouts = 5;

    bool operator==(const Determinism&) const = default;
};

struct Suite {
    std::string function;
    std::string version;
    std::string description;
    std::vector<Route> routes;
    std::vector<Eval> evals;
    Determinism determinism;
    std::vector<std::string> evals_left_out;  ///< of the file, by --dataset

    bool operator==(const Suite&) const = default;
};

}  // namespace isoprobe
