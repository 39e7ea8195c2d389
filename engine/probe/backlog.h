#pragma once

#include <memory>

#include "engine/probe/plan.h"
#include "engine/probe/probe_options.h"
#include "engine/probe/route_client.h"

namespace isoprobe {

class EarlierSitting;

/// What is still to be asked of one route: its plan or its shard's part, less what an earlier sitting got a
/// reply to.
class Backlog {
public:
    /// `earlier` is null for a new run.
    Backlog(const Suite& suite, int route, const ProbeOptions& options, EarlierSitting* earlier);

    std::optional<Ask> next();
    /// How many `next` will give in all.
    std::int64_t size() const;
    /// Of a run in shards, the first sends them.
    std::vector<Ask> canaries() const;

private:
    std::optional<int> attempts_if_unanswered(const Slot& slot) const;

    const Suite& suite_;
    int route_;
    EarlierSitting* earlier_;
    Plan plan_;
    std::optional<Shard> shard_;
    std::vector<Sampling> sampling_;  // by eval
};

/// For `options.resume`, the run that is to be continued, and otherwise null. It gives `options` that run's
/// seed, shard and choice of routes. Throws InputError if the run cannot be continued with this suite.
std::shared_ptr<EarlierSitting> open_earlier_sitting(const Suite& suite, ProbeOptions& options);

}  // namespace isoprobe
