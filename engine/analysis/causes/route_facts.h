// Everything that was recorded about a route as a whole, and what differs between two such records.
#pragma once

#include "engine/analysis/variance/usual_replies.h"

namespace isoprobe {

/// A value that could quote a prompt or a secret stands as a hash.
RouteFacts facts_of(const Replies& replies, int route);

struct RecordedDifference {
    std::string key;        ///< in the facts
    std::string attribute;  ///< its short name
    CauseKind suggests;     ///< Backend for one that says only that the servers are not the same
    std::string sentence;   ///< without a full stop
};

/// In the order in which they name a cause. `link` goes between their values, as "against" does.
std::vector<RecordedDifference> differences_between(const RouteFacts& ours, const RouteFacts& theirs,
                                                    const std::string& link);

/// Empty if the baseline recorded nothing about the route.
std::vector<RecordedDifference> differences_from_baseline(const UsualReplies& usual, int route);

/// Its sentence, if just one of them is more than a sign of another server. Else it is empty.
std::string sole_difference(const std::vector<RecordedDifference>& differences);

/// " The reported model is … . This run cannot tell these apart."
std::string differences_in_words(const std::vector<RecordedDifference>& differences);

}  // namespace isoprobe
