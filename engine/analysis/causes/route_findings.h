// What a route's records show even where its outputs never change.
#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Sets its `prompt_limit` and `cases_with_varying_reasoning`.
void examine_records(const Replies& replies, RouteResult& route);

/// A `grader` cause, if equal replies to a case both passed and failed.
std::optional<Cause> explain_by_grader(const Replies& replies, int route);

}  // namespace isoprobe
