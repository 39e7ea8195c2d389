#pragma once

#include <array>
#include <set>

#include "engine/store/records.h"
#include "engine/store/shard.h"
#include "engine/store/sqlite.h"

namespace isoprobe {

/// What a run file holds already, looked up slot by slot, so that resuming takes no more memory than running.
class ResumedRun {
public:
    /// Throws InputError unless it is a run that `eval` began.
    explicit ResumedRun(const std::string& path);

    /// Empty if the run has no such entry.
    std::string meta(std::string_view key) const;
    std::uint64_t seed() const { return std::stoull(meta("seed")); }
    std::optional<Shard> shard() const { return parse_shard(meta("shard")); }
    /// Empty unless it is a sequential run.
    std::optional<double> sequential_pause() const;
    /// Without its cases.
    Suite suite() const;
    bool skipped_fallbacks() const;
    /// Throws InputError, naming what differs. How a route is reached, paced and paid for may change.
    void require_same(const Suite& suite) const;

    /// Reads the whole run if a reply's id recurs, so that the replies which a cache replayed are asked for
    /// again.
    void find_replays();
    /// Nothing if the slot has an `ok` reply that was not replayed.
    std::optional<int> attempts_if_unanswered(int route, const Slot& slot);
    /// How many slots need no further request.
    std::int64_t replies(int route) const;

private:
    std::string first_changed_case(const Suite& suite) const;

    std::string path_;
    sqlite::Database database_;
    std::set<std::array<int, 4>> replayed_;  // by route, eval, case and rollout
    sqlite::Statement attempts_ = database_.prepare(
        "SELECT max(attempt), status = 'ok' FROM observations "
        "WHERE eval = ? AND rollout = ? AND route = ? AND case_index = ? AND purpose = ? AND arm = ?");
};

}  // namespace isoprobe
