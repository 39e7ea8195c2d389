// Everything about a diagnosis that is settled before its first request.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/store/run.h"

namespace isoprobe {

struct DiagnosisOptions {
    std::vector<std::string> routes;  ///< empty takes those in trouble in the earlier run, or else all
    std::optional<int> cases;         ///< the most in the pilot run, in each eval
    std::optional<int> rounds;
    std::optional<int> background;
    std::uint64_t seed = 1;
};

inline constexpr int fewest_rounds = 8;  ///< eight wins are the least that the sign test can accept
inline constexpr int most_background = 63;

struct RouteBudget {
    std::int64_t requests = 0;  ///< if every experiment is needed, and all its background load
    std::int64_t retries = 0;
    int at_once = 0;
};

struct DiagnosisPlan {
    Suite suite;  ///< cut down to the routes and cases of the pilot run, with no scorer or gate
    DiagnosisDesign design;
    std::vector<RouteBudget> budgets;  ///< by route
    std::uint64_t seed = 1;
    std::vector<std::string> notes;  ///< on how the cases were picked
};

/// Takes the routes and cases that were in trouble in `earlier`, if it is given. Throws InputError.
DiagnosisPlan plan_diagnosis(Suite suite, DiagnosisOptions options, const Run* earlier = nullptr);

}  // namespace isoprobe
