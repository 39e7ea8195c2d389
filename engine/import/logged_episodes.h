#pragma once

#include <unordered_map>

#include "engine/import/logged_record.h"
#include "engine/import/record_grid.h"

namespace isoprobe {

/// The episodes of an import: a conversation in each record, or the calls of each trace. There are none in a
/// log of single calls.
class LoggedEpisodes {
public:
    /// Where the user has not said, it looks whether the log has episodes, and maps the sources' fields to
    /// them.
    LoggedEpisodes(std::vector<ImportSource>& sources, const ImportOptions& options);

    bool any() const { return sources_[0].has("messages") || sources_[0].has("episode"); }
    /// False for the later calls of a trace. Its first stands for the episode.
    bool begins_one(const PlacedRecord& place) const {
        return !sources_[0].has("episode") || traces_.contains(key_of(place));
    }
    /// The record that has the episode's answer and score.
    LoggedRecord last_record(const PlacedRecord& first) const;

    /// Gives the episode its turns. It fails if one of its calls did, and was not repeated with success.
    void add_turns(const PlacedRecord& first, Observation& episode) const;

private:
    static std::uint64_t key_of(const PlacedRecord& place) {
        return std::uint64_t{place.source} << 32U | place.number;
    }
    LoggedRecord read(const PlacedRecord& place) const { return record_at(sources_, place); }
    void gather_traces();
    /// Where times tie or are missing, a request that continues another came after it.
    void undo_newest_first(std::vector<PlacedRecord>& calls) const;

    const std::vector<ImportSource>& sources_;
    std::unordered_map<std::uint64_t, std::vector<PlacedRecord>>
        traces_;  // by the first call; in order of time
};

}  // namespace isoprobe
