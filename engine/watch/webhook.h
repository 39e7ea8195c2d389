#pragma once

#include <string>

#include "engine/analysis/over_time/changes_over_time.h"
#include "engine/guard/guard.h"

namespace isoprobe {

/// Tells a URL of each change. What it last told is kept on disk, so that a change between two runs from
/// cron is noticed, and a failed call is made again. For one thread.
class Webhook {
public:
    /// `current` is the starting point if nothing was ever told. Throws InputError for a bad URL.
    Webhook(std::string url, const std::string& suite_path, const GuardAnswer& current);

    /// Posts the answer if its verdict, its allowed routes or its budget's results changed, or if it brings a
    /// new drift. Returns why that failed, or nothing. The URL is often a secret, and is in no message.
    std::string tell(const GuardAnswer& answer);
    /// The next `tell` posts these first. Any thread may call it.
    void queue(const std::vector<DatedChange>& changes) const;

private:
    std::string post_queued() const;

    struct Told {
        std::string verdict, routes, drift, budget;
    };
    Told state_of(const GuardAnswer& answer) const;
    void remember() const;

    std::string url_, path_;
    Told told_;
};

}  // namespace isoprobe
