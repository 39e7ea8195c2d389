// What the replies between two changes were like.
#pragma once

#include <map>
#include <span>

#include "engine/analysis/over_time/reply_series.h"
#include "engine/analysis/over_time/value_counts.h"

namespace isoprobe {

struct Stretch {
    explicit Stretch(std::span<const TimedReply> replies);

    /// The mean over its repeated prompts of the chance that two replies are equal; 1 if there is none.
    double agreement() const;

    int scored = 0, passes = 0;
    std::map<int, ValueCounts> forms;  ///< by prompt
};

/// Sentences on what differs. They quote no prompt and no reply.
std::string describe_change(const SeriesAlarm& alarm, std::span<const TimedReply> before,
                            std::span<const TimedReply> after);

/// What became of a rate that moved, in the many replies after the alarm.
enum class Aftermath { Lasted, PassedOff, Swings };
Aftermath aftermath_of(const SeriesAlarm& alarm, std::span<const TimedReply> before,
                       std::span<const TimedReply> after);

/// Replies that stand apart from the others of their time, and are too few to be a change.
struct RareGroup {
    std::vector<std::size_t> places;
    std::size_t among = 0;
    std::string what;  ///< it continues "These replies"
};
/// `starts` are the places at which changes began, in order.
std::vector<RareGroup> find_rare_replies(const ReplySeries& series, std::vector<std::size_t> starts);

}  // namespace isoprobe
