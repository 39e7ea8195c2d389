// Scoring the replies that a run file already holds.
#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "engine/probe/probe.h"

namespace isoprobe {

/// Throws InputError if a scorer runs a command and that was not allowed, or a judge's key is not set.
void require_scorers_can_run(const Suite& suite, const ProbeOptions& options);

/// The run's suite with the extraction, scorers, expected values and gates of `current`.
/// Throws InputError if `current` lacks one of its cases or asks it differently.
Suite adopt_scoring(Suite stored, const Suite& current, const std::string& current_path);

/// Stores `suite` in the run and scores it again, each distinct output of a case once. A reply that a command
/// or judge fails to score is left without a score. `only_deferred` leaves the other evals' scores alone.
/// Cancelling changes nothing.
void score_run(const Suite& suite, const ProbeOptions& options, bool only_deferred,
               const std::atomic<bool>& cancelled, const std::function<void(const Progress&)>& report);

}  // namespace isoprobe
