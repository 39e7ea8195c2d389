#include "engine/probe/pacer.h"

#include <algorithm>

namespace isoprobe {

Pacer::Clock::duration as_duration(double seconds) {
    constexpr double a_year = 365 * 86400.0;
    return std::chrono::duration_cast<Pacer::Clock::duration>(
        std::chrono::duration<double>(std::min(seconds, a_year)));
}

Pacer::Pacer(const Route& route)
    : most_(route.concurrency),
      window_(most_),
      seconds_a_request_(route.requests_per_minute ? 60 / *route.requests_per_minute : 0),
      seconds_a_token_(route.tokens_per_minute ? 60 / *route.tokens_per_minute : 0) {}

void Pacer::sent(Clock::time_point now, double tokens) {
    // Evenly spaced, since providers enforce a minute's limit over much shorter spans. Only the lateness of
    // one poll is made up for.
    const Clock::time_point earliest = now - std::chrono::milliseconds(25);
    const auto advance = [&](Clock::time_point& next, double seconds) {
        next = (next < earliest ? now : next) + as_duration(seconds);
    };
    advance(next_by_requests_, seconds_a_request_);
    advance(next_by_tokens_, tokens * seconds_a_token_);
}

void Pacer::answered(double extra_tokens) {
    next_by_tokens_ += as_duration(std::max(0.0, extra_tokens) * seconds_a_token_);
    window_ = std::min(most_, window_ + 1 / window_);
}

void Pacer::throttled(Clock::time_point sent_at, Clock::time_point now, Clock::time_point resume) {
    held_until_ = std::max(held_until_, resume);
    if (sent_at < last_cut_) return;
    last_cut_ = now;
    window_ = std::max(1.0, window_ / 2);
}

}  // namespace isoprobe
