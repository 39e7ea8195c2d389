// Everything that is known about a run. Reports and the dashboard show this value and compute nothing.
// A metric that cannot be computed is empty, never 0. Routes are known by their index in the suite.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/findings.h"
#include "engine/analysis/gate/verdict.h"
#include "engine/analysis/statistics/broken_cases.h"
#include "engine/analysis/statistics/spells.h"
#include "engine/store/run.h"

namespace isoprobe {

template <class T>
struct ByLevel {
    std::array<T, static_cast<std::size_t>(Level::Meaning) + 1> values{};
    T& operator[](Level level) { return values[static_cast<std::size_t>(level)]; }
    const T& operator[](Level level) const { return values[static_cast<std::size_t>(level)]; }
};

/// The share of a route's replies that pass, or that agree.
struct Rate {
    Metric mean, p10, p5, worst;
    std::vector<double> per_rollout;
    std::vector<int> whole_rollouts;     ///< the number of the rollout that each of those is of
    std::optional<Interval> on_dataset;  ///< 95%, for the route's true rate on these cases
    std::optional<Interval> new_cases;   ///< 95%, for new cases like these
    bool unsteady = false;               ///< rollouts moved together, so `on_dataset` may be too narrow
    int hits = 0;
    int replies = 0;  ///< of which it is known whether they hit
    int cases = 0;    ///< with such a reply
    std::optional<Budget> budget;
    Metric gate;
    double case_noise = 0, unseen_variance = 0;  ///< as in RolloutRates

    RolloutRates series() const { return {per_rollout, cases, case_noise, unseen_variance}; }
};

struct FieldResult {
    std::string path;
    Metric agreement, baseline;
};

/// The cases with one label, or with one value of the `group` column, on one route.
struct Slice {
    std::string name;
    int cases = 0;
    int replies = 0;
    int hits = 0;  ///< by the eval's main rate
    Metric baseline;
    std::vector<std::pair<std::string, int>> became;  ///< the commonest answers that missed

    Metric rate() const { return replies == 0 ? Metric() : double(hits) / replies; }
};

struct ChangedCase : CaseCounts {
    int index = 0;
    std::string aspect;
    bool is_new_answer = false;  ///< then a hit is a value that the baseline had
    std::string before, after;   ///< the usual value then, and the commonest other one now
    std::optional<TwoTexts> conflict;
};

/// The bad spells that a run had, as its test against a baseline saw them.
struct SpellsMet {
    std::vector<int> rollouts_left_out;  ///< since they were in spells like the baseline's
    bool has_recovered = false;          ///< from one spell that is unlike those
};

/// A route against the usual replies, or the passes, that the baseline has for it.
struct BaselineResult {
    CheckResult result = CheckResult::NotMade;
    std::string sentence;            ///< without a full stop. It quotes no reply
    Rate before, after;              ///< on the cases that both have
    std::vector<ChangedCase> cases;  ///< the largest fall first
    SpellsMet spells;
};

enum class Stability { Stable, Varying, Unknown };

/// What a route's logprobs show, where it gave any.
struct LogprobEvidence {
    int cases_compared = 0;
    int cases_moved = 0;  ///< the same token after the same text got another logprob
    double largest_spread = 0;
    int tokens_checked = 0;
    int tokens_below_top = 0;
};

/// Over 2% of the planned replies.
inline bool is_over_missing_limit(std::int64_t missing, std::int64_t planned) {
    return missing * 50 > planned;
}

/// How far a route's replies could show that it repeats itself.
struct RepeatEvidence {
    int fewest_usable = 0;        ///< replies to any one case
    int warm_cases = 0;           ///< whose every reply was a hit in the server's prompt cache
    int prefix_cached_cases = 0;  ///< others that were mostly cached, as by a shared system prompt
    std::string doubt;            ///< why equal replies would verify nothing; it continues the route's name
    std::string vacuity;          ///< the same, where they say nothing of the route at all
};

struct RouteResult {
    int route = 0;
    int planned = 0;
    int ok = 0;
    int unscored = 0;  ///< `ok` replies that the scorer failed on: neither passes nor failures
    int passes = 0;
    int unjudged = 0;  ///< replies whose meaning was not judged: they neither agree nor disagree
    int errors = 0;
    int cached = 0;
    int replayed = 0;  ///< those of `cached` that no header marked, but that repeat an earlier reply's id
    int retries = 0;
    int throttled = 0;
    int unmatched = 0;  ///< `ok` replies in which `extract` found nothing
    int empty = 0;
    int cases_without_reply = 0;
    bool uneven = false;  ///< an import with more records of some cases than of others
    std::map<std::string, int> finish_reasons;
    std::map<std::string, int> error_messages;
    std::map<std::string, std::map<std::string, int>> served;      ///< attribute, value, replies
    std::map<std::string, std::map<std::string, int>> attributes;  ///< the same for columns, or `vantage`
    std::string stopped;
    std::vector<std::string> notes;  ///< of what could not be sent as the suite has it

    Rate pass_rate;
    std::vector<double> pass_hat;
    Rate agreement;               ///< with the baseline's usual replies, where it has them
    Rate own_agreement;           ///< with this run's own, which a calibration would make the baseline
    std::string agreement_marks;  ///< laid out as the route's grid
    std::optional<BaselineResult> against_baseline;
    std::vector<FieldResult> fields;    ///< the largest fall first, then the least steady
    std::vector<Slice> labels, groups;  ///< the same
    Verdict verdict = Verdict::None;    ///< on everything but determinism

    ByLevel<Metric> identical, pairwise_agreement;
    Stability stability = Stability::Unknown;
    int varying_cases = 0;
    RepeatEvidence evidence;
    /// For a stable route beyond doubt, 95% upper bounds on the chance that a repeat differs, and that a new
    /// case varies.
    Metric repeat_bound, new_case_bound;
    std::optional<LogprobEvidence> logprobs;
    std::vector<AttributeSplit> splits;
    Attribution attribution;
    std::vector<BackendResult> backends;
    std::optional<PromptLimit> prompt_limit;
    int cases_with_varying_reasoning = 0;  ///< under one output
    std::optional<EpisodeSummary> episodes;

    const Rate& rate(RateKind kind) const { return kind == RateKind::PassRate ? pass_rate : agreement; }
    const Rate& rate_to_calibrate(RateKind kind) const {
        return kind == RateKind::PassRate ? pass_rate : own_agreement;
    }
    // Both are false without a baseline, and where that check could not be made.
    bool held_baseline() const { return against_baseline && against_baseline->result == CheckResult::Held; }
    bool broke_baseline() const {
        return against_baseline && against_baseline->result == CheckResult::Broken;
    }
    int missing() const { return planned - ok; }
    int undecided() const { return missing() + unscored; }
    bool lacks_too_many() const { return is_over_missing_limit(undecided(), planned); }
};

struct CaseOnRoute {
    int planned = 0;
    int ok = 0;
    int scored = 0;
    int passes = 0;
    int variants = 0;
    Metric logprob_spread;
    int disagreeing = 0;
    std::vector<int> variant_by_rollout;  ///< only for episodes, and where replies are grouped; -1 for none
    std::optional<FirstFork> fork;
};

struct CaseResult {
    std::vector<Variant> variants;    ///< commonest first
    std::vector<CaseOnRoute> routes;  ///< in the order of `EvalResult::routes`
    std::optional<FirstFork> fork;    ///< among the episodes of all routes
};

struct RoutePair {
    enum class Finding { Differs, NoDifferenceFound, TooFewRollouts, NotTestedYet, NotCompared };
    int first = 0;
    int second = 0;
    Finding finding = Finding::NotTestedYet;
    bool are_stable = false;        ///< then `cases` are those on which their replies are unequal
    bool is_deterministic = false;  ///< and those are none, or too many for chance, so no test is needed
    Metric p;
    std::vector<int> cases;  ///< those that weigh most in a difference; they are not tested one by one
};

struct NoisyCase {
    int index = 0;
    double rate = 0;
    double share = 0;  ///< of the variance between rollouts
};

struct RouteCalibration {
    int route = 0;
    double gate = 0;
    std::vector<GateErrorRates> by_rollouts;
    std::vector<NoisyCase> noisy_cases;
    bool is_outlier = false;  ///< the gate is not calibrated to it
};

struct Calibration {
    RateKind kind = RateKind::PassRate;
    Metric gate;  ///< for every route but the fallbacks
    std::map<int, double> fallback_gates;
    std::vector<RouteCalibration> routes;
    std::vector<std::string> warnings;
    /// There is a gate, or a steady field for a baseline to hold.
    bool has_budget = false;
    Metric gate_by_p10;  ///< `gate`, before it was lowered to keep false alarms rare
    KnownSpells spells;  ///< of the routes that the gates are calibrated to
};

/// How often a budget would fail an unchanged system, over all routes, evals and checks.
struct FalseAlarms {
    double gates = 0;
    double baseline = 0;
    double unseen_spells = 0;
    double other_checks = 0;  ///< `case_floor` and `pass_hat`
    double inconclusive = 0;  ///< no failure: how often a known spell would cover a whole run on some route

    double total() const { return std::min(1.0, gates + baseline + unseen_spells + other_checks); }
};

/// How much of a service's life a calibration saw.
struct Coverage {
    int rollouts = 0;   ///< of the eval that has the fewest
    int occasions = 1;  ///< times, an hour or more apart, at which a rollout began
};

/// Settings under which harmless differences would no longer count.
struct Proposal {
    std::optional<Level> level;
    std::vector<FieldRule> fields;

    bool empty() const { return !level && fields.empty(); }
    void apply_to(Eval& eval) const;
};

/// How well a judge model agrees with itself on one output.
struct JudgeVariance {
    int outputs = 0;
    int split = 0;  ///< outputs that it both passed and failed
    Metric agreement;
};

struct SequentialRoute {
    SequentialFinding finding;
    int requests = 0;
    std::vector<std::string> changes;  ///< in what was recorded, since the baseline. Without full stops
};

struct SequentialResult {
    double pause_seconds = 0;
    bool is_finished = false;
    std::vector<SequentialRoute> routes;  ///< those that are gated
    std::int64_t requests = 0;            ///< without retries
    std::int64_t fixed_requests = 0;      ///< that the same routes take at the suite's rollouts
};

struct Gate {
    std::vector<Check> checks;
    Verdict verdict = Verdict::None;
    std::vector<std::string> reasons;
};

struct EvalResult {
    int eval = 0;
    std::vector<RouteResult> routes;  ///< those that were probed
    std::vector<CaseResult> cases;
    Gate gate;
    std::optional<SequentialResult> sequential;  ///< with this there are no rates, causes or calibration
    bool is_pilot = false;  ///< its cases were picked for a diagnosis, so its rates are not the dataset's
    int cases_not_in_baseline = 0, baseline_cases_not_asked = 0;
    std::vector<std::vector<int>> compatible;  ///< the allowed group first
    bool largest_group_tied = false;
    bool allowed_share_logprobs =
        false;  ///< every reply of the allowed group has its case's one logprob vector
    std::vector<int> divergent, unknown, outliers;
    std::vector<RoutePair> pairs;
    /// Only with many routes: each, as `first`, against the typical ones. `pairs` follows from these.
    std::vector<RoutePair> against_group;
    std::optional<Disagreement> disagreement;
    std::vector<Survival> survival;  ///< only where long replies differ
    std::vector<Cause> causes;       ///< strongest first
    std::vector<Experiment> experiments;
    std::vector<KernelTrace> traces;
    std::shared_ptr<const Audit> audit;  ///< that of the run, if it has one
    Calibration calibration;             ///< of the main rate
    Calibration agreement_calibration;
    double other_checks_false_alarm = 0;  ///< that of `case_floor` and `pass_hat`, on all routes
    Proposal proposal;
    Metric traffic_weighted_rate;
    std::optional<JudgeVariance> judge;
    std::optional<EpisodeSummary> episodes;  ///< of all routes together
    bool has_actions = false;                ///< so that level was measured

    /// It is stable, and gave other replies than a stable route on too few rollouts to rule out chance.
    bool may_differ_by_chance(int route) const;
    /// A route's place in `routes`; their number if it was not probed.
    std::size_t column_of(int route) const;
    const RouteResult& of_route(int route) const { return routes[column_of(route)]; }
};

struct Analysis {
    std::string path;
    std::int64_t created_us = 0;
    RunState state = RunState::Unfinished;
    std::string cancelled_by;
    std::shared_ptr<const Suite> suite;
    std::string git_commit;
    std::vector<std::string> scoring_faults;
    std::vector<std::string> baseline_notes;
    std::vector<int> untested_fallbacks;
    std::vector<EvalResult> evals;
    RunDesign design;
    std::int64_t requests =
        0;  ///< that were sent, retries included; counted only where there are experiments
    Merging merging;
    bool redacted = false;  ///< its file is a redacted copy
    bool scored_again = false;
    Coverage coverage;
    std::optional<FalseAlarms> false_alarms;  ///< of the recommended budget, if there is one

    /// Of every eval.
    std::vector<Check> checks() const;
    Verdict verdict() const { return verdict_of(checks()); }
};

/// `Live` leaves out the costly tests between routes.
enum class Depth { Live, Full };
Analysis analyse(const Run& run, Depth depth = Depth::Full);

std::string name_of(Stability stability);
std::string name_of(CauseKind kind);
std::string name_of(Experiment::Result result);
/// "shown", "associated" or "unexplained".
std::string grade_of(CauseKind kind, bool shown);
inline std::string grade_of(const Cause& cause) {
    return grade_of(cause.kind, cause.shown);
}

std::vector<std::string> route_names(const Suite& suite, const std::vector<int>& routes);

}  // namespace isoprobe
