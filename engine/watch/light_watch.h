// A few one-token requests a round, which show a silent change of the model.
#pragma once

#include "engine/analysis/over_time/changes_over_time.h"
#include "engine/watch/watch.h"

namespace isoprobe {

struct LightRound {
    std::vector<DatedChange> alarms;  ///< the changes that this round made known
    std::vector<std::string> faults;  ///< a sentence for each route that gave no reply
    std::vector<std::string> doubts;  ///< and for each that is unsteady or gave no logprobs
    std::int64_t requests = 0;
};

class LightWatch {
public:
    explicit LightWatch(WatchOptions options) : options_(std::move(options)) {}

    /// Sentences on what a year of rounds would send and cost. It sends nothing.
    std::string yearly_cost(double every_seconds) const;
    LightRound round(const std::atomic<bool>& cancelled, const ProgressReport& report);
    /// Where its rounds are kept.
    std::string folder() const;

private:
    Suite light_suite() const;
    /// Whether the route refused a parameter that it can do without.
    bool give_way(const std::string& route, const std::string& refusal);

    WatchOptions options_;
    std::map<std::string, Sampling> concessions_;  // by route
};

}  // namespace isoprobe
