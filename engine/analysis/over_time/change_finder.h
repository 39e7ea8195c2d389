#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "engine/analysis/over_time/changes_over_time.h"
#include "engine/analysis/over_time/reply_series.h"
#include "engine/store/run.h"

namespace isoprobe {

class Replies;

/// The one eval of a round of `watch --light`, and the folder beneath a suite's runs that holds those rounds.
inline constexpr const char* light_eval = "light round";
inline constexpr const char* light_folder = "light";
inline bool is_light_round(const Suite& suite) {
    return suite.evals[0].name == light_eval;
}

/// Gathers the replies of runs, which need not be held, and then looks for changes in them.
class ChangeFinder {
public:
    /// In the order of their times.
    void add(const Run& run);
    ChangesOverTime finish() &&;

private:
    struct RouteSeries {
        std::map<std::string, ReplySeries> by_eval;
        std::map<std::string, std::unordered_map<std::size_t, int>> prompts;  // by eval, then hash
    };

    void add_route(const Replies& replies, const std::vector<std::size_t>& prompts, int route);
    void add_periods(const Run& run, int route, std::span<const TimedReply> replies);
    void note_deploy(const Run& run);

    std::map<std::pair<std::string, std::string>, RouteSeries> routes_;   // by function and route
    std::map<std::string, std::map<std::string, std::string>> settings_;  // by function, the last run's
    std::set<std::string> runs_;
    ChangesOverTime found_;
};

}  // namespace isoprobe
