#pragma once

#include <set>

#include "engine/schedule/backlog.h"
#include "engine/schedule/schedule.h"
#include "engine/scoring/scorer.h"

namespace isoprobe {

/// Every case on every route, rollout by rollout, and then the canaries. It scores each reply as it comes,
/// unless that takes a command or a judge.
class FixedSchedule : public Schedule {
public:
    /// `earlier` is null for a new run. The suite and the options must outlive it.
    FixedSchedule(const Suite& suite, const ProbeOptions& options, std::shared_ptr<ResumedRun> earlier);

    void begin(Prober& prober) override;
    bool advance(Prober& prober) override;
    bool end(bool ran_out) override;

private:
    void note_changed_concurrency(Prober& prober) const;
    void measure(int route, Prober& prober);
    void send_canary_or_release(int route, Prober& prober);
    void score(Observation& seen) const;

    const Suite& suite_;
    const ProbeOptions& options_;
    std::shared_ptr<ResumedRun> earlier_;
    std::vector<ReplyScorer> scorers_;
    std::map<int, Backlog> backlogs_;
    std::map<int, std::vector<Request>> canaries_;
    std::set<int> unmeasured_;
};

}  // namespace isoprobe
