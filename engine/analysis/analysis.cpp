#include "engine/analysis/analysis.h"

#include <algorithm>
#include <set>

#include "engine/analysis/audit/audit_gate.h"
#include "engine/analysis/causes/causes.h"
#include "engine/analysis/episodes/episode_summary.h"
#include "engine/analysis/gate/agreement_rate.h"
#include "engine/analysis/gate/budget.h"
#include "engine/analysis/gate/calibration.h"
#include "engine/analysis/gate/gate.h"
#include "engine/analysis/gate/proposal.h"
#include "engine/analysis/gate/rate.h"
#include "engine/analysis/gate/usable_replies.h"
#include "engine/analysis/redacted.h"
#include "engine/analysis/sequential/sequential_result.h"
#include "engine/analysis/set_aside.h"
#include "engine/analysis/statistics/rollout_rates.h"
#include "engine/analysis/variance/agreement.h"
#include "engine/analysis/variance/differences.h"
#include "engine/analysis/variance/disagreement.h"
#include "engine/analysis/variance/variants.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

void count_outcome(const Replies& replies, const Outcome& outcome, int answer, RouteResult& result) {
    result.retries += std::max(0, outcome.attempts - 1);
    result.cached += int{outcome.status == Status::Cached || outcome.replayed};
    result.replayed += int{outcome.replayed};
    result.errors += int{outcome.status == Status::Error && outcome.attempts > 0};
    result.ok += int{outcome.ok()};
    result.unscored += int{outcome.ok() && replies.eval().is_scored() && !outcome.has_score()};
    result.passes += int{replies.passes(outcome)};
    if (!outcome.has_output()) return;
    result.unmatched += int{!replies.is_answer(answer)};
    result.empty += int{outcome.tool_calls == 0 && trim(replies.run().texts[outcome.text]).empty() &&
                        flaw_of(replies.run(), outcome) != Flaw::AppFailed};
}

bool has_uneven_cases(const Replies& replies, int route) {
    std::set<std::ptrdiff_t> sizes;
    for (int index = 0; index < replies.cases(); ++index) {
        sizes.insert(std::ranges::count_if(replies.outcomes(route, index), [&](const Outcome& outcome) {
            return replies.is_planned(outcome);
        }));
    }
    sizes.erase(0);
    return sizes.size() > 1;
}

RouteResult count_replies(const Replies& replies, int route) {
    const Run& run = replies.run();
    RouteResult result{route};
    result.stopped = run.route_statuses[route].stopped;
    result.notes = run.route_statuses[route].notes;
    if (const std::set<int>& loads = run.route_statuses[route].concurrencies; !loads.empty())
        result.notes.push_back("ran at a concurrency of " + std::to_string(*loads.begin()) + " to " +
                               std::to_string(*loads.rbegin()));
    result.throttled = run.grids[replies.eval_index()][route].throttled;
    std::map<ValueId, int> served, attributes, finish_reasons, errors;
    for (int index = 0; index < replies.cases(); ++index) {
        const std::span<const Outcome> outcomes = replies.outcomes(route, index);
        bool is_asked = false;
        for (int rollout = 0; rollout < replies.rollouts(); ++rollout) {
            const Outcome& outcome = outcomes[rollout];
            if (outcome.attempts == 0 && !run.design.plans(replies.eval(), index, rollout)) continue;
            is_asked = true;
            result.planned += int{replies.is_planned(outcome)};
            count_outcome(replies, outcome, replies.forms(route, index, Level::Answer)[rollout], result);
            if (outcome.status == Status::Error && outcome.attempts > 0) ++errors[outcome.error];
            if (!outcome.ok()) continue;
            result.unjudged +=
                int{outcome.has_output() && replies.forms(route, index)[rollout] == Replies::missing};
            ++served[outcome.served];
            ++attributes[outcome.attributes];
            ++finish_reasons[outcome.finish_reason];
        }
        result.cases_without_reply += int{is_asked && std::ranges::none_of(outcomes, &Outcome::ok)};
    }
    result.uneven = !run.design.knows_requests() && has_uneven_cases(replies, route);
    const auto spell_out = [&](const std::map<ValueId, int>& counts, auto& by_attribute) {
        for (const auto& [id, count] : counts) {
            for (const auto& [attribute, value] : run.attributes[id]) by_attribute[attribute][value] += count;
        }
    };
    spell_out(served, result.served);
    spell_out(attributes, result.attributes);
    for (const auto& [id, count] : finish_reasons) result.finish_reasons[run.texts[id]] += count;
    result.finish_reasons.erase("");
    for (const auto& [id, count] : errors) result.error_messages[run.texts[id]] += count;
    return result;
}

std::optional<JudgeVariance> judge_variance(const std::vector<std::vector<double>>& verdicts_by_output) {
    if (verdicts_by_output.empty()) return std::nullopt;
    JudgeVariance variance{static_cast<int>(verdicts_by_output.size())};
    std::vector<double> agreements;
    for (const std::vector<double>& verdicts : verdicts_by_output) {
        const auto total = static_cast<double>(verdicts.size());
        const auto passes = static_cast<double>(std::ranges::count(verdicts, 1.0));
        variance.split += int{passes > 0 && passes < total};
        if (total > 1) agreements.push_back(1 - 2 * passes * (total - passes) / (total * (total - 1)));
    }
    if (!agreements.empty()) variance.agreement = mean_of(agreements);
    return variance;
}

int count_attempts(const Grid& grid, const Trials& trials) {
    int attempts = 0;
    for (const Outcome& outcome : grid.cells) attempts += outcome.attempts;
    for (const auto& [arm, rounds] : trials) {
        for (const auto& [round, trial] : rounds) attempts += arm == arms::trace ? 0 : trial.outcome.attempts;
    }
    return attempts;
}

std::int64_t count_requests(const Run& run) {
    std::int64_t requests = 0;
    for (std::size_t eval = 0; eval < run.grids.size(); ++eval) {
        for (std::size_t route = 0; route < run.route_statuses.size(); ++route)
            requests += count_attempts(run.grids[eval][route], run.trials[eval][route]);
    }
    return requests;
}

EvalResult analyse_eval(const Run& run, int eval, Depth depth) {
    const Replies replies(run, eval);
    EvalResult result{.eval = eval, .is_pilot = run.design.experiments.has_value(), .audit = run.audit};
    for (int route = 0; route < std::ssize(run.route_statuses); ++route) {
        if (run.route_statuses[route].skipped) continue;
        RouteResult& measured = result.routes.emplace_back(count_replies(replies, route));
        if (replies.eval().is_scored() && !run.design.is_sequential()) measure_pass_rate(replies, measured);
        measured.evidence = weigh_evidence(replies, measured);
        measure_agreement(replies, measured);
        if (run.design.is_sampled) count_set_aside(run, measured);
    }
    collect_variants(replies, result);
    summarise_episodes(replies, result);
    result.has_actions = replies.has_actions();
    group_routes(replies, result);
    const UsualReplies usual(replies);
    if (run.design.is_sequential()) {
        compare_routes(replies, Depth::Live, result);
        describe_sequential(usual, result);
        apply_gate(replies, result);
        return result;
    }
    compare_routes(replies, depth, result);
    measure_agreement_rates(usual, result);
    if (run.design.is_representative()) {
        apply_gate(replies, result);
        result.proposal = propose_settings(usual, result);
    }
    if (run.design.is_audit()) apply_audit_gate(replies.suite(), result);
    if (!run.design.is_sampled && !run.design.is_audit()) calibrate(replies, result);
    result.traffic_weighted_rate = traffic_weighted_rate(replies.suite(), result);
    result.judge = judge_variance(run.judge_verdicts[eval]);
    result.disagreement = divide_disagreement(result);
    if (!run.redacted && !replies.eval().app) result.survival = measure_survival(replies, result);
    find_causes(usual, result);
    return result;
}

}  // namespace

Analysis analyse(const Run& run, Depth depth) {
    Analysis analysis{run.path,  run.created_us, run.state,         run.cancelled_by,
                      run.suite, run.git_commit, run.scoring_faults};
    analysis.untested_fallbacks = run.skipped_routes();
    analysis.scored_again = run.scored_again;
    for (const BaselineFinding& finding : run.baseline) {
        if (finding.verdict == name_of(Verdict::None)) analysis.baseline_notes.push_back(finding.reason);
    }
    for (int eval = 0; eval < std::ssize(run.grids); ++eval)
        analysis.evals.push_back(analyse_eval(run, eval, depth));
    settle_budget(run, analysis);
    analysis.design = run.design;
    if (run.design.experiments) analysis.requests = count_requests(run);
    analysis.merging = run.merging;
    analysis.redacted = run.redacted.has_value();
    if (analysis.redacted) drop_reply_texts(analysis, [](std::string&) {});
    return analysis;
}

std::size_t EvalResult::column_of(int route) const {
    return std::ranges::find(routes, route, &RouteResult::route) - routes.begin();
}

bool EvalResult::may_differ_by_chance(int route) const {
    bool is_unequal = false;
    for (const RoutePair& pair : pairs) {
        if (!pair.are_stable || pair.cases.empty() || (pair.first != route && pair.second != route)) continue;
        if (pair.is_deterministic) return false;
        is_unequal = true;
    }
    return is_unequal;
}

void Proposal::apply_to(Eval& eval) const {
    eval.level = level.value_or(eval.level);
    eval.fields.insert(eval.fields.end(), fields.begin(), fields.end());
    std::ranges::sort(eval.fields, {}, &FieldRule::path);
}

std::vector<Check> Analysis::checks() const {
    std::vector<Check> all;
    for (const EvalResult& eval : evals)
        all.insert(all.end(), eval.gate.checks.begin(), eval.gate.checks.end());
    return all;
}

std::string name_of(Stability stability) {
    return std::array{"stable", "varying", "unknown"}.at(static_cast<std::size_t>(stability));
}

std::string name_of(Experiment::Result result) {
    return std::array{"shown", "associated", "not-shown", "not-tested"}.at(static_cast<std::size_t>(result));
}

std::string grade_of(CauseKind kind, bool shown) {
    if (shown) return "shown";
    return kind == CauseKind::NotObservable ? "unexplained" : "associated";
}

std::vector<std::string> route_names(const Suite& suite, const std::vector<int>& routes) {
    std::vector<std::string> names(routes.size());
    std::ranges::transform(routes, names.begin(), [&](int route) { return suite.routes[route].name; });
    return names;
}

}  // namespace isoprobe
