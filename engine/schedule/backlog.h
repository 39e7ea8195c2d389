#pragma once

#include <memory>

#include "engine/probe/probe_options.h"
#include "engine/probe/route_client.h"
#include "engine/schedule/plan.h"

namespace isoprobe {

class ResumedRun;

/// What is still to be asked of one route: its plan or its shard's part, less what an earlier session got a
/// reply to.
class Backlog {
public:
    /// `earlier` is null for a new run.
    Backlog(const Suite& suite, int route, const ProbeOptions& options, ResumedRun* earlier);

    std::optional<Request> next();
    /// How many `next` will give in all.
    std::int64_t size() const;
    /// Of a run in shards, the first sends them.
    std::vector<Request> canaries() const;

private:
    std::optional<int> attempts_if_unanswered(const Slot& slot) const;

    const Suite& suite_;
    int route_;
    ResumedRun* earlier_;
    Plan plan_;
    std::optional<Shard> shard_;
    std::vector<Sampling> sampling_;  // by eval
};

/// For `options.resume`, the run that is to be continued, and otherwise null. It gives `options` that run's
/// seed, shard, pause and choice of routes. Throws InputError if the run cannot be continued with this suite.
std::shared_ptr<ResumedRun> open_resumed_run(const Suite& suite, ProbeOptions& options);

}  // namespace isoprobe
