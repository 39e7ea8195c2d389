// Getting the verdicts that `level: meaning` needs, from the local model, a judge route or a command.
#pragma once

#include "engine/store/run.h"
#include "engine/workflows/evaluate.h"

namespace isoprobe {

/// Loads the local model, and downloads it if need be, so that a fault comes before any request is paid for.
void prepare_local_judges(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                          const ProgressReport& report);

/// A run file may come from anyone, so without its suite only the usual local model is asked.
enum class Judges { OfTheSuite, UsualModelOnly };

/// Adds the verdicts that the run lacks to it, in memory, and a judge's first fault to its `scoring_faults`.
void judge_meanings(Run& run, Judges judges, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                    const ProgressReport& report);
/// The same for the run file of `options`, which keeps them.
void judge_stored_meanings(const Suite& suite, Judges judges, const ProbeOptions& options,
                           const std::atomic<bool>& cancelled, const ProgressReport& report);

/// Gives both runs the verdicts that it takes to compare them, where the usual local model is their judge.
void judge_for_comparison(Run& before, Run& after, const std::atomic<bool>& cancelled,
                          const ProgressReport& report);

}  // namespace isoprobe
