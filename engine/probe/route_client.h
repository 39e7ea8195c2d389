#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/base/random.h"
#include "engine/probe/key_source.h"
#include "engine/probe/meter.h"
#include "engine/probe/pacer.h"
#include "engine/probe/progress.h"
#include "engine/probe/throttling.h"
#include "engine/probe/transport.h"
#include "engine/store/run_writer.h"

namespace isoprobe {

inline constexpr int most_attempts = 8;

/// One request, and the slot of the run file that its attempts go in. No slot may be asked twice.
struct Request {
    Slot slot;
    std::vector<Message> messages;
    Sampling sampling;
    int attempts = most_attempts;
    int earlier_attempts = 0;         ///< that the run file already holds
    bool outlasts_throttling = true;  ///< a throttled attempt is not counted among `attempts`
    /// If `max_tokens` is spent before any text, the request is sent once more with this cap.
    std::optional<int> cap_for_reasoning;
    std::optional<RawRequest> raw;  ///< it is sent in place of the messages
    /// Takes each attempt in place of the run file. An episode stores its turns only once it has ended.
    std::function<void(Observation&&)> keep;
};

/// Sends requests to one route at the pace that it allows, retries them, and records every attempt. It gives
/// the route up when going on cannot help; the other routes are not held up by it.
class RouteClient {
public:
    /// Gets the last attempt before it is stored, and may score it or ask again. If the route is stopped
    /// first, it gets an error that is not stored.
    using Done = std::function<void(Observation&)>;

    /// What the routes of a session have in common.
    struct Shared {
        Transport& transport;
        std::function<void(RunWriter::Record&&)> record;
        Meter& meter;
        const Secrets& secrets;
        std::uint64_t seed;
    };
    struct Target {
        Route route;  ///< with the address and files as they are on this machine
        int index;
        KeySource& keys;
        Attributes served;                ///< known of every reply, such as a launched engine's version
        std::vector<std::string> unsent;  ///< the suite's parameters that it has no field for
        Attributes attributes;            ///< stored with every attempt
    };

    RouteClient(Target target, const Shared& shared);

    /// Sends it at the next poll, or once the route's rate limits allow, whatever `has_room` says.
    void ask(Request ask, Done done);
    /// Whether one more request stays within the route's concurrency. One that waits to be retried keeps its
    /// place, so a struggling server sees less load.
    bool has_room() const { return !stopped() && unanswered() < pacer_.concurrency(); }
    int unanswered() const { return in_flight_ + static_cast<int>(waiting_.size()); }

    /// With the address and files as they are on this machine.
    const Route& route() const { return target_.route; }

    /// Null while it is being replaced.
    const Credential* credential() const { return target_.keys.current(); }

    void pump();
    void stop(const std::string& reason);
    bool stopped() const { return !progress_.stopped.empty(); }
    /// Whether it was a cap on spending that stopped it, with work left.
    bool capped() const { return capped_; }
    /// The caller sets `planned`.
    RouteProgress& progress() { return progress_; }

private:
    using Clock = Pacer::Clock;
    struct Pending {
        Request ask;
        Done done;
        TokenGuess tokens;
        std::int64_t replies_at_start = 0;  // the route's, to tell a bad case from a dead route
        int attempt = 1;
        int key_generation = 0;
        double most_cost = 0;
        Clock::time_point sent_at;
        Throttling::Streak throttled;
    };

    const Credential* credential_if_ready(Clock::time_point now);
    bool admit(Pending& request);
    void send(Pending request, const Credential& credential);
    void drop(const Pending& request, const std::string& reason);
    std::string why_unsendable(const Request& ask) const;
    void store(const Request& ask, Observation&& seen) const;
    void conclude(const Pending& request, Observation seen);
    std::variant<Reply, Failure> read_reply(const HttpResponse& response, const Request& ask);
    void receive(Pending request, Exchange exchange);
    void ask_with_room_to_reason(Pending request, Observation cut);
    void account(const Pending& request, const Observation& seen, bool may_be_billed);
    std::optional<Clock::time_point> retry_time(Pending& request, const Failure& failure, int status);
    void judge_route(const Pending& request, const Failure& failure, int status);

    Target target_;
    Shared shared_;
    Pacer pacer_;
    Throttling throttling_;
    Random jitter_;
    std::multimap<Clock::time_point, Pending> waiting_;
    int in_flight_ = 0;
    std::int64_t replies_ = 0;
    int failures_since_reply_ = 0;
    double dearest_reply_ = 0;
    bool capped_ = false;
    bool gives_finish_reasons_ = false;
    bool said_a_key_ = false;
    RouteProgress progress_;
};

}  // namespace isoprobe
