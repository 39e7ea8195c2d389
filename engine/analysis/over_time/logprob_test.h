#pragma once

#include <deque>
#include <unordered_map>

#include "engine/analysis/over_time/reply_series.h"

namespace isoprobe {

/// Notices that the first token's logprobs have moved from those of the same prompt's earlier replies. It is
/// a CUSUM over rounds, in each of which no prompt comes twice.
class LogprobTest {
public:
    explicit LogprobTest(const ReplySeries& series) : series_(series) {}

    std::optional<SeriesAlarm> take(std::size_t place);
    /// The replies that lay far from all others, and began no change.
    const std::vector<std::size_t>& outliers() const { return outliers_; }

private:
    struct Prompt {
        std::deque<int> logprobs;  // the latest
        int round = -1;
    };
    struct Sums {
        int replies = 0, known_replies = 0;
        double distance = 0, usual_distance = 0, noise = 0;
        void add(const Sums& more);
    };

    void measure(const Prompt& prompt, std::size_t place);
    std::optional<SeriesAlarm> end_round(std::size_t last);

    const ReplySeries& series_;
    std::unordered_map<int, Prompt> prompts_;
    int round_ = 0;
    std::size_t in_round_ = 0, round_start_ = 0, start_ = 0;
    Sums this_round_, since_start_;
    double score_ = 0, first_deviation_ = 0;
    std::vector<std::size_t> outliers_, far_since_start_;
};

/// After a change, the test needs many replies to learn the new state. This notices a return to the old one
/// meanwhile. `former` is the place at which the old state began.
std::optional<SeriesAlarm> find_logprob_return(const ReplySeries& series, std::size_t former,
                                               const SeriesAlarm& change);

}  // namespace isoprobe
