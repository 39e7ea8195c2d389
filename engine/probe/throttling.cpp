#include "engine/probe/throttling.h"

namespace isoprobe {
namespace {

constexpr double route_patience_seconds = 120;
/// While others get replies, a request may miss several of a quota's minutes by bad luck.
constexpr double request_patience_seconds = 300;
/// A server that names long waits gets this many tries, however long they take.
constexpr int fewest_refusals = 8;

double growing_wait(const Throttling::Streak& streak) {
    return std::min(8.0, streak.seconds() / 2);
}

bool outlasts(const Throttling::Streak& streak, double seconds) {
    return streak.refusals >= fewest_refusals && streak.seconds() > seconds;
}

}  // namespace

void Throttling::Streak::add(Clock::time_point now) {
    if (refusals++ == 0) first = now;
    last = now;
}

Throttling::Waits Throttling::refused(Streak& request, Clock::time_point sent_at, Clock::time_point now,
                                      double asked_seconds) {
    request.add(now);
    // Those that were in flight together are one refusal of the route.
    if (route_.refusals == 0 || sent_at >= route_.last) route_.add(now);
    if (outlasts(route_, route_patience_seconds) || outlasts(request, request_patience_seconds))
        return {asked_seconds, asked_seconds, true};
    const double route_wait = std::max(asked_seconds, growing_wait(route_));
    return {route_wait, std::max({route_wait, growing_wait(request), asked_seconds > 0 ? 0.0 : 0.5}), false};
}

}  // namespace isoprobe
