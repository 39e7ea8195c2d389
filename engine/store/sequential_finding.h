// How the sequential gate ended on one route. The run stores this, so that its verdict does not depend on the
// rules of the release that reads it. It quotes no prompt or reply.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace isoprobe {

inline constexpr const char* sequential_meta_key = "sequential_pause";
inline constexpr double usual_pause_seconds = 60;
inline constexpr double longest_pause_seconds = 86'400;
/// No case is asked more often, so a file that says otherwise is damaged.
inline constexpr int most_sequential_rollouts = 1000;

/// Hits among some replies, in the baseline and in this run.
struct SequentialCounts {
    int old_hits = 0, old_replies = 0, hits = 0, replies = 0;
};

/// Cases that are tested for a fall together.
struct CaseGroup {
    int cases = 0;
    std::optional<double> drop;  ///< the fall that a pass rules out; empty if there is none
    bool fell = false;
    SequentialCounts counts;
};

struct SequentialFinding {
    enum class Outcome { Undecided, Passed, Regressed };

    int eval = 0;
    int route = 0;
    Outcome outcome = Outcome::Undecided;
    std::string why_undecided;  ///< it continues the route's name
    int tries = 0;              ///< in which a finding must hold, with a pause between them
    int pauses = 0;
    int watched_cases = 0;  ///< each must hit once for a pass
    int cleared_cases = 0;  ///< those of them that did
    int fields_left_out = 0;
    CaseGroup steady, flaky;
    std::vector<std::pair<int, SequentialCounts>> broken;  ///< with each case's index
};

std::string encode_sequential_finding(const SequentialFinding& finding);
/// Throws std::exception on anything else.
SequentialFinding decode_sequential_finding(std::string_view encoded, int route);

}  // namespace isoprobe
