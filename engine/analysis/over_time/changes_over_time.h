// When each route's behaviour changed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace isoprobe {

struct DatedChange {
    std::string function, route;
    std::int64_t time = 0;     ///< of the first changed reply
    std::int64_t noticed = 0;  ///< of the first reply by which it could be known
    std::string evidence;
    bool is_of_behaviour = false;  ///< and not only of what the route reports about itself
    std::int64_t confirmed = 0;  ///< when its behaviour or its model's name first showed it; 0 if neither did
};

/// A time in which a route never kept to one behaviour, so that no change can be dated.
struct UnsteadyTime {
    std::string function, route;
    std::int64_t from = 0, to = 0;
    std::string evidence;
};

struct RareReplies {
    std::string function, route;
    std::int64_t first = 0, last = 0;
    std::size_t replies = 0, among = 0;
    std::string evidence;
};

/// A run whose suite differs from that of the run before.
struct Deploy {
    std::string function;
    std::int64_t time = 0;
    std::string what;
};

struct WatchedSpan {
    std::string function, route;
    std::int64_t from = 0, to = 0;
    std::size_t replies = 0;
    bool could_show_change = false;  ///< it has enough scores or repeats for that
};

/// A route's pass rate, or else its agreement, in one part of an imported log's time.
struct PeriodRate {
    std::string path, route;
    std::int64_t time = 0;
    double rate = 0;
};

struct ChangesOverTime {
    std::vector<DatedChange> changes;  ///< by time
    std::vector<UnsteadyTime> unsteady;
    std::vector<RareReplies> rare;
    std::vector<Deploy> deploys;
    std::vector<WatchedSpan> routes;
    std::vector<PeriodRate> periods;
    std::vector<std::string> notes;  ///< sentences on what was left out
};

}  // namespace isoprobe
