// One route's replies to one eval, in the order of time, over any number of runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/providers/reply.h"

namespace isoprobe {

/// A longer pause begins another occasion, as does each run.
inline constexpr std::int64_t pause_between_occasions_us = 600'000'000;

struct TimedReply {
    std::int64_t time = 0;
    std::uint64_t form = 0;  ///< a hash of what the eval compares; 0 if only a score was recorded
    int prompt = 0;
    int served = 0, logprobs = 0;  ///< places in the series' lists
    std::optional<bool> passed;
    bool begins_occasion = false;
};

struct ReplySeries {
    std::vector<TimedReply> replies;
    int prompts = 0;
    std::vector<Attributes> served{1};
    std::vector<std::vector<Candidate>> logprobs{1};  ///< of the first token
};

/// By places in a series' replies.
struct SeriesAlarm {
    enum class Signal { PassRate, Replies, Logprobs, Attribute };
    Signal signal = Signal::Replies;
    std::size_t start = 0, noticed = 0;
    std::string evidence;  ///< what only its detector knows
};

}  // namespace isoprobe
