// The sentences that the text report and the dashboard share.
#pragma once

#include <string>
#include <vector>

#include "engine/analysis/analysis.h"
#include "engine/analysis/variance/divergence.h"
#include "engine/base/text.h"

namespace isoprobe {

inline constexpr const char* not_gated_note =
    "This run is not gated: it declares no pass_rate, agreement, case_floor, pass_hat, baseline or "
    "determinism.";

/// "A" to "Z", then "AA".
std::string variant_label(std::size_t index);

/// `verdict_title` for a run, or for one eval of it, with any --limit: "Gate passed on 5 of 40 cases".
std::string verdict_line(Verdict verdict, const Suite& suite, std::optional<int> only_eval = {});
/// Their names, or "4 other routes" if there are more than three.
std::string routes_in_words(const Suite& suite, const std::vector<int>& routes);
std::vector<std::string> case_names(const Eval& eval, const std::vector<int>& cases);

/// An import with no text, so agreement cannot be judged.
bool has_only_scores(const EvalResult& result);
/// Which routes agree, differ, vary or are unknown, in one sentence.
std::string agreement_sentence(const Suite& suite, const EvalResult& result);
/// How far equal replies bound the divergence; empty if no route is stable.
std::string bound_sentence(const EvalResult& result);
/// "stable", "varies on 3 cases", "stopped" and so on.
std::string route_state(const EvalResult& result, const RouteResult& route);
std::string cause_title(CauseKind kind);
/// `sources` say where each piece came from, if they differ.
std::string divergence_sentence(const Divergence& divergence, const std::array<std::string, 2>& sources = {});

/// Everything about a route's replies that a reader of its metrics should know.
std::vector<std::string> route_notes(const Eval& eval, const RouteResult& route);
/// Those that concern no single route, such as the judge's variance or cases that the baseline lacks.
std::vector<std::string> whole_eval_notes(const EvalResult& result);
/// The routes' notes as sentences, and then those.
std::vector<std::string> eval_notes(const Suite& suite, const EvalResult& result);
/// Over all routes; empty if no prober gave a label.
std::map<std::string, int> replies_by_vantage(const EvalResult& result);
/// How a merged run is unlike one unbroken run; empty if it is not.
std::vector<std::string> merge_notes(const Analysis& analysis);
/// Everything about the whole run that a reader should know.
std::vector<std::string> run_notes(const Analysis& analysis);

}  // namespace isoprobe
