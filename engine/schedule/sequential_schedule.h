#pragma once

#include <chrono>
#include <deque>

#include "engine/analysis/sequential/sequential_replay.h"
#include "engine/schedule/quick_scorers.h"
#include "engine/schedule/schedule.h"

namespace isoprobe {

/// Sends each route the rounds that its sequential gate names. Between rounds it reads the run file to learn
/// where the gates stand, so a new run and a resumed one are alike.
class SequentialSchedule : public Schedule {
public:
    /// `grade` gives the file's new replies the scores and verdicts that take a command or a judge. The suite
    /// and the options must outlive it.
    SequentialSchedule(const Suite& suite, const ProbeOptions& options, std::function<void()> grade);

    void begin(Prober& prober) override;
    bool advance(Prober& prober) override;

private:
    using Clock = std::chrono::steady_clock;
    /// One route in one eval.
    struct Lane {
        SequentialStanding standing;
        Clock::time_point due;
        int sendings = 0;  // of its present round
        bool is_done = false;
    };

    void review(Prober& prober);
    void queue_due_rounds(Prober& prober);
    void queue_round(Lane& lane);
    bool send_queued(Prober& prober);
    void show_progress(Prober& prober) const;

    const Suite& suite_;
    const ProbeOptions& options_;
    std::function<void()> grade_;
    QuickScorers scorers_;
    std::vector<Lane> lanes_;
    std::map<int, std::deque<Request>> queues_;  // by route
    bool needs_review_ = true;
};

}  // namespace isoprobe
