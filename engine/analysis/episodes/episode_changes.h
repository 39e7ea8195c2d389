// Whether the model or the app parted first from an earlier run's episodes.
#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Digests of each request and reply in turn, for as long as all of a case's episodes on the route share
/// them. The last is "end" if they share all.
std::vector<std::string> shared_steps(const Run& run, int eval, int route, int case_index);

/// The key under which a baseline's facts hold a case's shared steps.
std::string shared_steps_key(const Case& each);

struct EpisodeChange {
    enum class Of { Request, Reply, Nothing } of = Of::Nothing;
    int turn = 0;
};
/// Nothing if the episodes of either run fork before the two runs differ.
std::optional<EpisodeChange> first_change(const std::vector<std::string>& before,
                                          const std::vector<std::string>& after);

/// The commonest first change from the baseline, if it holds for over half of these cases.
std::optional<EpisodeChange> usual_change(const Replies& replies, const RouteFacts& baseline, int route,
                                          const std::vector<int>& cases);
/// As a sentence without its full stop.
std::string change_in_words(const EpisodeChange& change);

}  // namespace isoprobe
