#pragma once

#include <set>

#include "engine/schedule/backlog.h"
#include "engine/schedule/quick_scorers.h"
#include "engine/schedule/schedule.h"

namespace isoprobe {

/// Every case on every route, rollout by rollout, and then the canaries.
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

    const Suite& suite_;
    const ProbeOptions& options_;
    std::shared_ptr<ResumedRun> earlier_;
    QuickScorers scorers_;
    std::map<int, Backlog> backlogs_;
    std::map<int, std::vector<Request>> canaries_;
    std::set<int> unmeasured_;
};

}  // namespace isoprobe
