// What lies at a fork. The requests are read from the run file.
#pragma once

#include "engine/analysis/episodes/episode_tree.h"
#include "engine/analysis/findings.h"

namespace isoprobe {

/// The one request that is worth repeating for a case.
struct ForkRequest {
    int turn = 0;
    RawRequest request;
    std::vector<EpisodeRef> episodes;  ///< that sent it at this turn
    std::optional<Fork> app_fork;      ///< if the app's side differed first
};

/// At the first turn where equal requests got different replies. Without one, it is the first turn whose
/// replies differ, and then the first of all. With no `routes`, all count. Nothing if no episode has a turn.
std::optional<ForkRequest> request_at_fork(const Run& run, int eval, int case_index,
                                           const std::vector<std::string>& routes);

/// Where two episodes first differ. `only_replies` passes over unequal requests that got equal replies.
Fork fork_between(const Run& run, int eval, int case_index, const std::array<const Outcome*, 2>& episodes,
                  bool only_replies);

/// The line of each text where they first differ, with at most `context` bytes on either side.
std::array<std::string, 2> around_difference(const std::string& first, const std::string& second,
                                             std::size_t context);

}  // namespace isoprobe
