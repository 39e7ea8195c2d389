#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "engine/base/random.h"
#include "engine/probe/plan.h"
#include "engine/probe/progress.h"
#include "engine/probe/transport.h"
#include "engine/scoring/scorer.h"
#include "engine/store/run_writer.h"

namespace isoprobe {

inline constexpr int most_attempts = 8;

struct Target {
    std::string url;
    std::string key;
};

/// Sends one route's requests, retries them, and records every attempt. It gives the route up when
/// going on cannot help; the other routes are not held up by it.
class RouteProber {
public:
    RouteProber(const Suite& suite, int route, Target target, std::uint64_t seed, Transport& transport,
                RunWriter& writer);

    /// Sends what is due.
    void pump();
    void stop(const std::string& reason);
    bool finished() const { return in_flight_ == 0 && (stopped() || progress_.done == progress_.planned); }
    const RouteProgress& progress() const { return progress_; }

private:
    using Clock = std::chrono::steady_clock;
    struct Request {
        Job job;
        std::int64_t replies_at_start;  // the route's, to tell a bad case from a dead route
    };

    bool stopped() const { return !progress_.stopped.empty(); }
    void send(const Request& request);
    void receive(Request request, Exchange exchange);
    void handle_failure(Request request, const Failure& failure, const HttpResponse& response);
    void hide_key(Exchange& exchange) const;

    const Suite& suite_;
    int route_;
    Target target_;
    Plan plan_;
    Random jitter_;
    Transport& transport_;
    RunWriter& writer_;
    std::vector<ReplyScorer> scorers_;
    std::multimap<Clock::time_point, Request> retries_;
    int in_flight_ = 0;
    std::int64_t replies_ = 0;
    int failures_since_reply_ = 0;
    RouteProgress progress_;
};

}  // namespace isoprobe
