#pragma once

#include "engine/probe/reference_server.h"
#include "engine/store/run.h"

namespace isoprobe {

/// A route's reply to one prompt. Its text is empty if there is none that a reference could judge.
struct AuditedReply : ReplyToRead {
    bool is_cut_off = false;
    std::string second_text;
    int prompt_tokens = -1;         ///< as the route reported
    int asked = 0, unreadable = 0;  ///< of all the route's replies to this prompt
};

/// One for each distinct prompt of the run, in the same order for every route, until about `tokens` have
/// text. Each is drawn from the prompt's replies, since a route may serve only some of them honestly.
std::vector<AuditedReply> replies_to_audit(const Run& run, int route, int tokens);

/// Why the replies that were read may not stand for the route; empty if they do. It continues the route's
/// name.
std::string why_not_cleared(const std::vector<AuditedReply>& replies);
/// Why an honest route could lie far from the reference in this run; empty if nothing is known. The same.
std::string why_not_blamed(const Run& run, int route);

}  // namespace isoprobe
