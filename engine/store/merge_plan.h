// Whether some run files make one run, and in what order.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/store/run.h"

namespace isoprobe {

/// A shard or a session, without its replies.
struct RunPart {
    std::string path;
    std::shared_ptr<const Suite> suite;
    std::optional<Shard> shard;
    std::vector<int> skipped_routes;
    std::vector<std::string> run_ids;  ///< its own, or those of all that were merged into it
    std::string seed, git_commit;
    RunState state = RunState::Unfinished;
    Merging merging;
    std::int64_t created_us = 0, first_us = 0, last_us = 0;
    bool has_baseline = false;
    std::string name;                 ///< such as "shard 2 of 3" or "session 2"
    std::vector<int> first_rollouts;  ///< by eval: where its rollout 0 lies in the merged run
};

struct MergePlan {
    std::vector<RunPart> parts;  ///< shards by number, sessions by time
    Suite suite;
    RunOrigin origin;

    bool joins_shards() const { return parts[0].shard.has_value(); }
};

/// The run's own id, or those of all that were merged into it.
std::vector<std::string> run_ids_in(const std::string& path);
/// What keeps two runs of these suites from being sessions of one calibration; empty if nothing does.
std::string change_between_sessions(const Suite& before, const Suite& after);

/// Throws InputError that names every part which is missing, repeated, unfinished or foreign.
MergePlan plan_merge(const std::vector<std::string>& paths);

}  // namespace isoprobe
