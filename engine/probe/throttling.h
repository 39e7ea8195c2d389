#pragma once

#include "engine/probe/pacer.h"

namespace isoprobe {

/// How long one route's requests wait while it is throttled, and when they give up. Quotas go by the minute
/// and servers often name no useful wait, so this goes by time and not by attempts.
class Throttling {
public:
    using Clock = Pacer::Clock;

    /// A stretch of refusals, of one request or of the whole route.
    struct Streak {
        int refusals = 0;
        Clock::time_point first, last;

        void add(Clock::time_point now);
        double seconds() const { return std::chrono::duration<double>(last - first).count(); }
    };
    struct Waits {
        double route_seconds;    ///< before any request goes
        double request_seconds;  ///< before this one goes again
        bool gives_up;
    };

    /// Notes a refusal of the request that has this streak. `asked_seconds` is 0 if the server named no wait.
    Waits refused(Streak& request, Clock::time_point sent_at, Clock::time_point now, double asked_seconds);
    void answered() { route_ = {}; }

private:
    Streak route_;
};

}  // namespace isoprobe
