// Agreement as a rate: a reply passes if it agrees with its case's usual reply.
#pragma once

#include "engine/analysis/gate/rate.h"
#include "engine/analysis/variance/usual_replies.h"

namespace isoprobe {

/// One aspect of every reply, by route.
struct AgreementMarks {
    AgreementMarks(const UsualReplies& replies, const std::string& aspect_name);
    /// By route and aspect, what is tested against the baseline, which there must be.
    void add_to_tests(const UsualReplies& replies, const std::string& name,
                      std::map<int, std::map<std::string, Marks>>& tests) const;

    std::vector<Marks> own;       ///< against this run's usual values
    std::vector<Marks> usual;     ///< against the baseline's, where it has them
    std::vector<Marks> on_route;  ///< against those that the baseline had on the same route
};

/// Those that only the run has, or only its baseline.
void count_unshared_cases(const Replies& replies, EvalResult& result);

/// Fills in each route's `agreement`, `own_agreement`, `fields`, `against_baseline`, `labels` and `groups`.
void measure_agreement_rates(const UsualReplies& usual, EvalResult& result);

/// The pairs of texts whose meaning must be judged next. Their verdicts may call for more.
std::set<TwoTexts> unjudged_pairs(const Run& run, int eval);

}  // namespace isoprobe
