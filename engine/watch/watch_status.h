#pragma once

#include <atomic>
#include <mutex>

#include "engine/guard/suite_guard.h"

namespace isoprobe {

struct WatchCounters {
    std::atomic<std::int64_t> rounds = 0, failed_rounds = 0, requests = 0, webhook_failures = 0;
};

/// What the rounds, the server and the webhook share.
class WatchStatus {
public:
    /// Throws InputError for a bad suite or an unknown route.
    WatchStatus(const std::string& suite_path, Trust trust, Names routes);

    /// From the ledger and the clock, now. A suite that has since become unreadable is a HALT. Throws
    /// InputError only for an unknown route among `routes`, which replace the watch's own.
    GuardAnswer ask(const Names& routes = {});
    /// Both stand until the next round. One with a `fault` was not recorded and may have seen anything, so
    /// the guard halts. Its `checks` give the budget, also if it was no complete test.
    void end_round(std::vector<Check> checks, const std::string& fault);

    WatchCounters counters;

private:
    GuardAnswer ask_guard(const Names& routes);

    std::mutex mutex_;
    SuiteGuard guard_;
    GuardSubject last_subject_;
    Names routes_;
    std::string fault_;
    std::optional<std::vector<Check>> last_checks_;
};

/// In Prometheus's text format.
std::string metrics_text(const GuardAnswer& answer, const WatchCounters& counters);

}  // namespace isoprobe
