// The periodic test.
#pragma once

#include <atomic>
#include <functional>

#include "engine/guard/guard.h"
#include "engine/probe/probe_options.h"
#include "engine/probe/progress.h"

namespace isoprobe {

inline constexpr const char* round_suffix = ".watch.isoprobe";

struct WatchOptions {
    ProbeOptions probing;  ///< its caps hold for each round
    Names trust_files, routes;
    bool once = false;
    bool light = false;    ///< a round is a few one-token requests, and only an alarm brings a test forward
    Metric every_seconds;  ///< empty for an hour, or a third of max_age if that is less
    int keep = 168;        ///< run files
    std::string host = "127.0.0.1";
    int port = 9477;
    std::string webhook;
};

struct LightRound;

struct WatchListener {
    ProgressReport progress;
    /// A line for the operator. It is called from two threads.
    std::function<void(const std::string&)> log;
    std::function<void(const GuardAnswer&)> round_ended;
    std::function<void(const LightRound&)> light_round_ended;
};

/// What a year of light rounds sends and costs, in sentences.
std::string light_watch_cost(const WatchOptions& options);

/// Tests once, or until `cancelled`, and returns the guard's last answer. What stops the first round is
/// thrown; a later fault halts the guard until a round succeeds.
GuardAnswer watch(const WatchOptions& options, const std::atomic<bool>& cancelled,
                  const WatchListener& listener);

}  // namespace isoprobe
