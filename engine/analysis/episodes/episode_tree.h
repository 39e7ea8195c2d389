#pragma once

#include "engine/store/run.h"

namespace isoprobe {

struct EpisodeRef {
    int route = 0, rollout = 0;
    const Outcome* outcome = nullptr;
};

/// A case's episodes that count, by route and rollout.
std::vector<EpisodeRef> episodes_of(const Run& run, int eval, int case_index);

/// A turn of an episode, or after its last turn its answer.
struct EpisodeStep {
    std::uint64_t request = 0;  ///< 0 for the answer
    std::uint64_t reply = 0;

    bool operator==(const EpisodeStep&) const = default;
};
EpisodeStep step_of(const Run& run, const Outcome& episode, int turn);

/// Episodes that are the same up to the turn `end`, where they fork or have all ended.
struct EpisodeBranch {
    int begin = 0, end = 0;
    std::vector<EpisodeRef> episodes;
    std::vector<EpisodeBranch> branches;  ///< the largest first; none if they never fork
    EpisodeStep first_step;               ///< which tells it from its siblings
    bool has_twin = false;                ///< a sibling sent the same request, and got another reply

    /// At `end`, equal requests got different replies.
    bool has_model_fork() const;
};
/// There must be an episode.
EpisodeBranch episode_tree(const Run& run, std::vector<EpisodeRef> episodes);

}  // namespace isoprobe
