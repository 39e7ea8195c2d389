#pragma once

#include "engine/store/run.h"
#include "engine/store/sqlite.h"

namespace isoprobe {

/// The requests of one episode as its app wrote them, which a `Run` in memory leaves out.
class EpisodeRequests {
public:
    /// `observation` is the id of the episode, or of any attempt at one of its turns.
    EpisodeRequests(const sqlite::Database& database, std::string path, std::int64_t observation);
    EpisodeRequests(const Run& run, const Outcome& episode);

    /// Throws InputError if the file is damaged.
    RawRequest of_call(int call) const;

private:
    std::string path_;
    std::map<int, RawRequest> deltas_;  // by call
};

}  // namespace isoprobe
