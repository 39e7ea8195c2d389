// The sentences and tables of a finding's evidence, which the reports and the dashboard share.
#pragma once

#include <string>
#include <vector>

#include "engine/analysis/variance/divergence.h"
#include "engine/report/document/text_layout.h"

namespace isoprobe {

/// What the logprobs at a fork point to, as a clause; empty if nothing.
std::string reading_words(Divergence::Reading reading);
std::string fork_sentence(const Eval& eval, const Fork& fork);
/// Both candidates with the logprob that each reply gave them. Empty where logprobs are unknown.
Table fork_table(const Fork& fork);

/// Empty where nothing disagrees.
std::string disagreement_sentence(const EvalResult& result);
std::string survival_name(const Suite& suite, const Survival& curve);
/// A few points of each curve.
Table survival_table(const Suite& suite, const EvalResult& result);

std::string trace_sentence(const Eval& eval, const KernelTrace& trace);
/// The end of each layer, and the logits.
std::vector<OperationDifference> layer_ends(const KernelTrace& trace);

/// "not shown" and so on.
std::string result_words(Experiment::Result result);
/// A row for each cause, and a column for each route.
Table experiment_table(const Suite& suite, const EvalResult& result);
/// Why experiments were not made, each reason once.
std::vector<std::string> untested_sentences(const Suite& suite, const EvalResult& result);
/// The routes on which a diagnosis tested load, cache and sampling, and saw no reply change. Empty if none.
std::string cleared_sentence(const Suite& suite, const EvalResult& result);
/// Empty unless some cause is beyond a change of settings.
std::string same_bits_sentence(const EvalResult& result);

}  // namespace isoprobe
