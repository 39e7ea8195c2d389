// Scoring the replies that a run file already holds.
#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "engine/workflows/evaluate.h"

namespace isoprobe {

/// Throws InputError if a scorer runs a command and that was not allowed, or a judge's key is not set.
void require_scorers_can_run(const Suite& suite, const ProbeOptions& options);

/// The run's suite with the extraction, scorers, expected values and gates of `current`.
/// Throws InputError if `current` lacks one of its cases or asks it differently.
Suite adopt_scoring(Suite stored, const Suite& current, const std::string& current_path);

/// Runs each command or judge on the replies that have no score yet. A reply that it fails on stays so.
/// Cancelling changes nothing.
void score_new_replies(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                       const ProgressReport& report);

/// Stores `suite` in the run, with the checks that it declares, and scores every reply again. Throws if over
/// 2% of the scores would be lost. That, and cancelling, change nothing.
void score_again(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                 const ProgressReport& report);

}  // namespace isoprobe
