#pragma once

#include <deque>
#include <functional>

#include "engine/schedule/script.h"

namespace isoprobe {

/// Sends steps to one route, one after the other, and never more retries than the route's budget has.
class StepSender {
public:
    using Observer = std::function<void(const Observation&)>;
    StepSender(const DiagnosisPlan& plan, int route, std::string salt, RouteClient& client,
               Observer observer);

    /// `most` is what the budget holds for them; what they leave of it is taken off the progress.
    void add(std::vector<Step> steps, std::int64_t most);
    /// Call it before each poll.
    void advance();
    bool idle() const { return steps_.empty(); }

private:
    void top_up();
    void send(const ScriptedRequest& scripted, bool is_probe);

    const DiagnosisPlan& plan_;
    int route_;
    std::string salt_;
    RouteClient& client_;
    Observer observer_;
    std::int64_t retries_left_;
    std::deque<Step> steps_;

    // Of the step at the front.
    enum class Probe { Waiting, Sent, Back };
    Probe probe_ = Probe::Waiting;
    std::size_t sent_ = 0;
    int in_flight_ = 0;  // without the probe
};

}  // namespace isoprobe
