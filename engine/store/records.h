// What is written to a run file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/providers/reply.h"
#include "engine/store/declared_checks.h"
#include "engine/store/format.h"

namespace isoprobe {

/// Where a route's attempts at one request lie in the run file.
struct Slot {
    int eval = 0;
    int case_index = 0;
    int rollout = 0;
    Purpose purpose = Purpose::Measure;
    std::string arm;  ///< of an experiment
};

/// The attribute that says where a request was sent from.
inline constexpr const char* vantage_attribute = "vantage";

/// One attempt at one slot of a route.
struct Observation {
    int eval = 0;
    int route = 0;
    int case_index = 0;
    int rollout = 0;
    int attempt = 1;
    Status status = Status::Ok;
    std::int64_t started_us = 0;  ///< each time is 0 where it is not known
    std::int64_t first_byte_us = 0;
    std::int64_t duration_us = 0;
    std::string request;
    HttpResponse response;
    std::string error;  ///< why it failed, or the sign that it was cached
    Reply reply;
    std::optional<double> score;
    bool has_output = true;  ///< an imported record may have only a score
    Attributes attributes;   ///< an imported record's other columns, or the prober's vantage point
    Purpose purpose = Purpose::Measure;
    std::string arm;
    std::vector<Observation> turns;  ///< of an episode; they are stored with it, all or none
};

struct Event {
    enum class Kind {
        RunnerReady,
        RouteSkipped,
        RouteStopped,
        RunFinished,
        RunCancelled,
        Scored,
        ScoringFailed,
        Baseline,
        RouteNote,
        RunResumed,
        RouteConcurrency,
        Checks,
        Sequential
    };
    Kind kind;
    std::optional<int> route;
    std::string detail;
};

/// One verdict of a judge model on one distinct output.
struct Judgement {
    int eval = 0;
    int case_index = 0;
    std::string output;
    std::string reply;
    std::optional<double> verdict;
};

/// How a route compared with the baseline that its run was given. The verdict "none" is a note on the eval.
struct BaselineFinding {
    int eval = 0;
    int route = 0;
    std::string verdict;
    std::string reason;
};

/// In the meta table of an import that has observations outside its grid.
inline constexpr const char* set_aside_meta_key = "set_aside";

struct RunOrigin {
    std::map<std::string, std::string> meta;  ///< "seed", "git_commit", "source", or another "created_us"
    std::vector<int> skipped_routes;
    std::optional<NamedBaseline> baseline;
};

inline std::string_view name_of(Event::Kind kind) {
    constexpr std::string_view names[] = {
        "runner-ready",   "route-skipped", "route-stopped", "run-finished", "run-cancelled",     "scored",
        "scoring-failed", "baseline",      "route-note",    "run-resumed",  "route-concurrency", "checks",
        "sequential"};
    return names[static_cast<int>(kind)];
}

}  // namespace isoprobe
