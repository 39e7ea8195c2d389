// The scorers that ask something outside this process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/store/records.h"
#include "engine/store/run.h"
#include "engine/workflows/evaluate.h"

namespace isoprobe {

/// One distinct output of a case.
struct Submission {
    int case_index;
    std::string output;
    std::string answer;
    std::optional<double> score;
};

struct ScoringJob {
    const Eval& eval;
    int eval_index;
    const ProbeOptions& options;
    const std::atomic<bool>& cancelled;
    const std::function<void(const Progress&)>& report;
    std::vector<Submission> submissions;
    std::vector<Judgement> judgements;
    std::string fault;  ///< the first reason why a submission got no score
};

/// Sends each prompt to a judge so many times, under the caps of `options`. Nothing if that was cancelled.
std::optional<Run> ask_judge(const Route& judge, const std::vector<std::string>& prompts, int repeats,
                             const ProbeOptions& options, const std::atomic<bool>& cancelled,
                             const ProgressReport& report);
/// True for `yes` and false for `no`, if the reply ends in one of these words.
std::optional<bool> closing_verdict(const Run& run, const Outcome& outcome, const std::string& yes,
                                    const std::string& no);
/// For a reply of the judge that has none.
std::string why_no_verdict(const Run& run, const Outcome& outcome);

/// Runs the command once for each submission: a JSON object on its stdin, a score on its stdout.
void score_by_command(ScoringJob& job);

/// Asks the judge about each submission several times, and takes the majority. Equal outputs so get equal
/// scores, and the judge's own variance stays out of the model's.
void score_by_judge(ScoringJob& job);

}  // namespace isoprobe
