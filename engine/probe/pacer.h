#pragma once

#include <algorithm>
#include <chrono>

#include "engine/suite/suite.h"

namespace isoprobe {

/// How fast one route may be asked: by its stated limits, and by how it answers.
class Pacer {
public:
    using Clock = std::chrono::steady_clock;

    explicit Pacer(const Route& route);

    /// The route's own, or less since it was throttled.
    int concurrency() const { return static_cast<int>(window_); }
    /// When the next request may go.
    Clock::time_point next_send() const {
        return std::max({held_until_, next_by_requests_, next_by_tokens_});
    }

    void sent(Clock::time_point now, double tokens);
    /// `extra_tokens` were used beyond those given to `sent`.
    void answered(double extra_tokens);
    /// Halves the concurrency, once for all that were in flight together. No request goes before `resume`.
    void throttled(Clock::time_point sent_at, Clock::time_point now, Clock::time_point resume);

private:
    double most_;
    double window_;
    double seconds_a_request_;
    double seconds_a_token_;
    Clock::time_point held_until_, next_by_requests_, next_by_tokens_, last_cut_;
};

Pacer::Clock::duration as_duration(double seconds);

}  // namespace isoprobe
