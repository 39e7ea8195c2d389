#pragma once

#include <string>
#include <vector>

#include "engine/suite/suite.h"

namespace isoprobe {

/// A reply with all its copies, which differ in nothing that a model computes.
struct RecordedReply {
    int eval = 0;
    int case_index = 0;
    int rollout = 0;
    int copies = 1;
    std::string request;
    std::string response;
    std::string fingerprint;
    bool has_logprobs = false;
    bool matches_its_row = true;  ///< the output that reports use is the one in the response
};

/// A route's measured replies, those to one case together.
std::vector<RecordedReply> read_recorded_replies(const std::string& run_path, const Suite& suite, int index);

}  // namespace isoprobe
