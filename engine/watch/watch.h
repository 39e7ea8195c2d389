// The periodic test.
#pragma once

#include <atomic>
#include <functional>

#include "engine/guard/guard.h"
#include "engine/probe/probe_options.h"
#include "engine/probe/progress.h"

namespace isoprobe {

struct WatchOptions {
    ProbeOptions probing;  ///< its caps hold for each round
    Names trust_files, routes;
    bool once = false;
    Metric every_seconds;  ///< empty for an hour, or a third of max_age if that is less
    int keep = 168;        ///< run files
    std::string host = "127.0.0.1";
    int port = 9477;
    std::string webhook;
};

struct WatchListener {
    ProgressReport progress;
    /// A line for the operator. It is called from two threads.
    std::function<void(const std::string&)> log;
    std::function<void(const GuardAnswer&)> round_ended;
};

/// Tests once, or until `cancelled`, and returns the guard's last answer. What stops the first round is
/// thrown; a later fault halts the guard until a round succeeds.
GuardAnswer watch(const WatchOptions& options, const std::atomic<bool>& cancelled,
                  const WatchListener& listener);

}  // namespace isoprobe
