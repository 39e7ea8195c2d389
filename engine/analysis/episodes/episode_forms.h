// What the levels `actions` and `bytes` compare of an episode. A single reply is an episode of one turn.
#pragma once

#include "engine/store/run.h"

namespace isoprobe {

/// Its tool calls, one on each line. It is never empty.
std::string actions_form(const Run& run, const Outcome& outcome);
/// The same from the lines that `actions_in` gives.
std::string actions_form(std::string_view lines);
/// Those, its answer, and a digest of every request and reply.
std::string bytes_form_of_episode(const Run& run, const Outcome& episode, const std::string& answer);

bool calls_a_tool(const Run& run, const Outcome& outcome);
/// A reply's text, and then its tool calls as they were written.
std::string reply_in_words(const Run& run, const Outcome& reply);

}  // namespace isoprobe
