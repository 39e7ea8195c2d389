// Where a sequential run stands, from its replies alone, so that a killed run goes on unchanged.
#pragma once

#include "engine/store/run.h"

namespace isoprobe {

/// Of one route in one eval.
struct SequentialStanding {
    struct Unanswered {
        int case_index = 0;
        int rollout = 0;
        int attempts = 0;  ///< that the run holds
    };

    SequentialFinding finding;
    bool is_over = false;
    int requests = 0;       ///< in the rounds that are whole
    int requests_left = 0;  ///< about so many, for a pass
    std::vector<Unanswered>
        unanswered;  ///< of the next round. A reply that lacks only its score is not among them
    /// When the round before ended, if the next one follows a pause and has not begun.
    std::optional<std::int64_t> pause_began_us;
};

std::vector<SequentialStanding> replay_sequential(const Run& run, std::uint64_t seed);

}  // namespace isoprobe
