#pragma once

#include "engine/probe/reference_server.h"
#include "engine/store/run.h"

namespace isoprobe {

/// A route's reply to one prompt. Its text is empty if there is none that a reference could judge.
struct AuditedReply : ReplyToRead {
    bool is_cut_off = false;
    std::string second_text;
    int prompt_tokens = -1;  ///< as the route reported
};

/// One for each distinct prompt of the run, in the same order for every route, until about `tokens` have
/// text.
std::vector<AuditedReply> replies_to_audit(const Run& run, int route, int tokens);

}  // namespace isoprobe
