#include "engine/analysis/analysis.h"

#include <algorithm>

#include "engine/analysis/agreement.h"
#include "engine/analysis/causes.h"
#include "engine/analysis/differences.h"
#include "engine/analysis/gate.h"
#include "engine/analysis/pass_rate.h"
#include "engine/analysis/variants.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

RouteResult count_replies(const Replies& replies, int route) {
    const Run& run = replies.run();
    RouteResult result{route, replies.cases() * replies.rollouts()};
    result.stopped = run.fates[route].stopped;
    std::map<ValueId, int> served, finish_reasons, errors;
    for (int index = 0; index < replies.cases(); ++index) {
        const int ok_before = result.ok;
        for (int rollout = 0; rollout < replies.rollouts(); ++rollout) {
            const Outcome& outcome = replies.outcomes(route, index)[rollout];
            if (outcome.attempts == 0) continue;
            result.retries += outcome.attempts - 1;
            if (outcome.status == Status::Cached) {
                ++result.cached;
            } else if (outcome.status == Status::Error) {
                ++result.errors;
                ++errors[outcome.error];
            } else {
                ++result.ok;
                ++served[outcome.served];
                ++finish_reasons[outcome.finish_reason];
                result.passes += int{replies.passes(outcome)};
                result.unmatched +=
                    int{!replies.is_answer(replies.forms(route, index, Level::Answer)[rollout])};
                result.empty += int{outcome.tool_calls == 0 && trim(run.texts[outcome.text]).empty()};
            }
        }
        result.cases_without_reply += int{result.ok == ok_before};
    }
    for (const auto& [id, count] : served) {
        for (const auto& [attribute, value] : run.attributes[id]) result.served[attribute][value] += count;
    }
    for (const auto& [id, count] : finish_reasons) result.finish_reasons[run.texts[id]] += count;
    for (const auto& [id, count] : errors) result.error_messages[run.texts[id]] += count;
    return result;
}

/// A route that both varies and differs for one reason gets one entry.
void add_cause(Cause cause, std::vector<Cause>& causes) {
    const auto same = std::ranges::find_if(causes, [&](const Cause& known) { return known.kind == cause.kind && known.routes == cause.routes; });
    if (same == causes.end()) return causes.push_back(std::move(cause));
    same->evidence += " " + cause.evidence;
}

EvalResult analyse_eval(const Run& run, int eval, Depth depth) {
    const Replies replies(run, eval);
    EvalResult result{eval};
    for (int route = 0; route < std::ssize(run.fates); ++route) {
        if (run.fates[route].skipped) continue;
        RouteResult& measured = result.routes.emplace_back(count_replies(replies, route));
        if (replies.eval().is_scored()) measure_pass_rate(replies, measured);
        measure_agreement(replies, measured);
    }
    collect_variants(replies, result);
    group_routes(replies, result);
    compare_routes(replies, depth, result);
    apply_gate(replies, result);
    result.causes = explain_routes(replies, result);
    for (Cause& cause : explain_differences(replies, result)) add_cause(std::move(cause), result.causes);
    std::ranges::stable_sort(result.causes, {}, &Cause::kind);
    return result;
}

}  // namespace

Analysis analyse(const Run& run, Depth depth) {
    Analysis analysis{run.path, run.created_us, run.state, run.suite};
    for (int route = 0; route < std::ssize(run.fates); ++route) {
        if (run.fates[route].skipped) analysis.untested_fallbacks.push_back(route);
    }
    for (int eval = 0; eval < std::ssize(run.grids); ++eval)
        analysis.evals.push_back(analyse_eval(run, eval, depth));
    return analysis;
}

const RouteResult& EvalResult::of_route(int route) const {
    return *std::ranges::find(routes, route, &RouteResult::route);
}

Verdict Analysis::verdict() const {
    Verdict worst = Verdict::None;
    for (const EvalResult& eval : evals) worst = std::max(worst, eval.gate.verdict);
    return worst;
}

std::string name_of(Verdict verdict) {
    return std::array{"none", "pass", "inconclusive", "fail"}.at(static_cast<std::size_t>(verdict));
}

std::string name_of(Stability stability) {
    return std::array{"stable", "varying", "unknown"}.at(static_cast<std::size_t>(stability));
}

std::string name_of(CauseKind kind) {
    return std::array{"response-cache",     "model-version", "prompt-template", "hidden-routing", "sampling",
                      "request-parameters", "backend",       "format-only",     "not-observable"}
        .at(static_cast<std::size_t>(kind));
}

std::string grade_of(CauseKind kind) {
    return kind == CauseKind::NotObservable ? "unexplained" : "associated";
}

std::vector<std::string> route_names(const Suite& suite, const std::vector<int>& routes) {
    std::vector<std::string> names(routes.size());
    std::ranges::transform(routes, names.begin(), [&](int route) { return suite.routes[route].name; });
    return names;
}

}  // namespace isoprobe
