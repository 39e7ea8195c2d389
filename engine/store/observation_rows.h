// The columns of an observation that an analysis needs, as plain values.
#pragma once

#include <functional>

#include "engine/store/run.h"
#include "engine/store/sqlite.h"

namespace isoprobe {

struct ObservationRow {
    std::int64_t id, eval, route, case_index, rollout;
    /// Ids of bodies; 0 for none.
    std::int64_t error, output, tool_calls, logprobs, served, attributes;
    bool is_measured, is_turn, is_throttled;
    std::string arm, finish_reason;
    Outcome outcome;  ///< all of it that refers to no body and no other row
};

/// Calls `take` for each row after that id, in order. Most of the time goes to SQLite, so a second connection
/// to `path` reads the later half of a large file meanwhile. Throws std::runtime_error for a row that is not
/// valid.
void read_observation_rows(const sqlite::Database& database, const std::string& path, std::int64_t after,
                           const std::function<void(const ObservationRow&)>& take);

}  // namespace isoprobe
