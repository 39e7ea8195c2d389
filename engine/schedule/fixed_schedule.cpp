#include "engine/schedule/fixed_schedule.h"

#include "engine/store/resumed_run.h"

namespace isoprobe {

FixedSchedule::FixedSchedule(const Suite& suite, const ProbeOptions& options,
                             std::shared_ptr<ResumedRun> earlier)
    : suite_(suite), options_(options), earlier_(std::move(earlier)), scorers_(suite) {}

void FixedSchedule::begin(Prober& prober) {
    if (earlier_) note_changed_concurrency(prober);
    for (const int route : prober.routes()) {
        const Backlog& backlog =
            backlogs_.try_emplace(route, suite_, route, options_, earlier_.get()).first->second;
        if (options_.send_canaries) canaries_[route] = backlog.canaries();
        prober.client(route).progress().planned = backlog.size() + std::ssize(canaries_[route]);
        unmeasured_.insert(route);
    }
}

bool FixedSchedule::advance(Prober& prober) {
    for (const int route : prober.routes()) measure(route, prober);
    for (const int route : prober.routes()) {
        // Canaries go last, so that they never take a measurement's place under a cap, and so that no load of
        // ours moves their replies. But a runner serves one route, and need not keep its memory for the
        // others.
        const bool may_go_early =
            !unmeasured_.contains(route) && !suite_.routes[route].local.empty() && !options_.caps.requests;
        if (unmeasured_.empty() || may_go_early) send_canary_or_release(route, prober);
    }
    return prober.is_waiting();
}

bool FixedSchedule::end(bool /*ran_out*/) {
    earlier_.reset();  // while it is open, the run cannot become one plain file
    return unmeasured_.empty();
}

/// A receipt says under what load a route was tested, so both values are kept.
void FixedSchedule::note_changed_concurrency(Prober& prober) const {
    const Suite before = earlier_->suite();
    for (const int route : prober.routes()) {
        if (before.routes[route].concurrency == suite_.routes[route].concurrency) continue;
        for (const Suite* suite : {&before, &suite_})
            prober.record(Event{Event::Kind::RouteConcurrency, route,
                                std::to_string(suite->routes[route].concurrency)});
    }
}

void FixedSchedule::measure(int route, Prober& prober) {
    if (!unmeasured_.contains(route)) return;
    for (std::optional<Request> request; prober.has_room(route) && (request = backlogs_.at(route).next());)
        prober.ask(route, std::move(*request), [this](Observation& seen) { scorers_.score(seen); });
    if (prober.unanswered(route) == 0) unmeasured_.erase(route);
}

void FixedSchedule::send_canary_or_release(int route, Prober& prober) {
    RouteClient& client = prober.client(route);
    if (client.unanswered() > 0) return;
    if (client.stopped() || canaries_[route].empty()) return prober.release(route);
    client.ask(std::move(canaries_[route].back()), [](Observation&) {});
    canaries_[route].pop_back();
}

}  // namespace isoprobe
