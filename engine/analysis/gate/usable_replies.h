// Which replies are evidence. The gate, the calibration, the comparison and the guard all go by this.
//
// - A failed request, and a reply that a cache replayed, are missing: `Outcome::ok` is false.
// - A reply with a `Flaw` is what a user would get, so it is scored and compared. It verifies no determinism.
#pragma once

#include "engine/analysis/replies.h"
#include "engine/scoring/flaw.h"

namespace isoprobe {

/// For a reply that has an output.
Flaw flaw_of(const Run& run, const Outcome& outcome);
/// Whether the model gave an answer, or the start of one.
bool has_answer(const Run& run, const Outcome& outcome);

/// Why the route's replies say nothing of it; empty if they do. It continues the route's name.
std::string why_vacuous(const Run& run, int eval, int route);
/// Whether a case was asked twice or more, and never answered.
bool is_unanswered(const Run& run, std::span<const Outcome> outcomes);

/// `route` has its counts of replies already.
RepeatEvidence weigh_evidence(const Replies& replies, const RouteResult& route);

}  // namespace isoprobe
