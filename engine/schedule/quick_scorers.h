#pragma once

#include "engine/scoring/scorer.h"
#include "engine/store/records.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// Scores each reply as it comes, unless that takes a command or a judge.
class QuickScorers {
public:
    explicit QuickScorers(const Suite& suite)
        : suite_(suite), scorers_(suite.evals.begin(), suite.evals.end()) {}

    void score(Observation& seen) const {
        const Eval& eval = suite_.evals[seen.eval];
        if (seen.status == Status::Error || !eval.is_scored() || is_deferred(eval.scorer)) return;
        seen.score = scorers_[seen.eval](scored_text(seen.reply.text, seen.reply.tool_calls),
                                         eval.cases[seen.case_index], seen.reply.finish_reason);
    }

private:
    const Suite& suite_;
    std::vector<ReplyScorer> scorers_;
};

}  // namespace isoprobe
