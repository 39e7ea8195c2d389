// Every detector, run along a series. None looks ahead, and after an alarm they restart at the change.
#pragma once

#include "engine/analysis/over_time/reply_series.h"

namespace isoprobe {

struct BehaviourAlarms {
    std::vector<SeriesAlarm> alarms;
    std::vector<std::size_t> logprob_outliers;
};

/// From the scores, the replies and their logprobs.
BehaviourAlarms find_behaviour_alarms(const ReplySeries& series);
std::vector<SeriesAlarm> find_attribute_alarms(const ReplySeries& series, const std::string& attribute);

}  // namespace isoprobe
