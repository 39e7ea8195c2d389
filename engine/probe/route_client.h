#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/base/random.h"
#include "engine/probe/progress.h"
#include "engine/probe/transport.h"
#include "engine/store/run_writer.h"

namespace isoprobe {

inline constexpr int most_attempts = 8;

/// One request, and the slot of the run file that its attempts go in. No slot may be asked twice.
struct Ask {
    Slot slot;
    std::vector<Message> messages;
    Sampling sampling;
    int attempts = most_attempts;
    int earlier_attempts = 0;  ///< that the run file already holds
};

struct Target {
    std::string url;
    std::string key;
};

/// Sends requests to one route, retries them, and records every attempt. It gives the route up when
/// going on cannot help; the other routes are not held up by it.
class RouteClient {
public:
    /// Gets the last attempt before it is stored, and may score it or ask again. If the route is stopped
    /// first, it gets an error that is not stored.
    using Done = std::function<void(Observation&)>;

    RouteClient(const Route& route, int index, Target target, std::vector<std::string> headers,
                std::uint64_t seed, Transport& transport, RunWriter& writer);

    /// Sends it at the next poll, or once the route's rate limits allow, whatever `has_room` says.
    void ask(Ask ask, Done done);
    /// Whether one more request stays within the route's concurrency.
    bool has_room() const { return !stopped() && unanswered() < route_.concurrency; }
    int unanswered() const { return in_flight_ + static_cast<int>(waiting_.size()); }

    void pump();
    void stop(const std::string& reason);
    bool stopped() const { return !progress_.stopped.empty(); }
    /// The caller sets `planned`.
    RouteProgress& progress() { return progress_; }

private:
    using Clock = std::chrono::steady_clock;
    struct Request {
        Ask ask;
        Done done;
        int attempt = 1;
        std::int64_t replies_at_start = 0;  // the route's, to tell a bad case from a dead route
    };

    void send(Request request);
    void receive(Request request, Exchange exchange);
    bool retries(Request& request, const Failure& failure, const HttpResponse& response);
    void hide_key(Exchange& exchange) const;

    const Route& route_;
    int index_;
    Target target_;
    std::vector<std::string> headers_;
    Random jitter_;
    Transport& transport_;
    RunWriter& writer_;
    std::multimap<Clock::time_point, Request> waiting_;
    int in_flight_ = 0;
    std::int64_t replies_ = 0;
    int failures_since_reply_ = 0;
    RouteProgress progress_;
};

}  // namespace isoprobe
