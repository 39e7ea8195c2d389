#include "engine/analysis/changes/comparison.h"

#include <algorithm>

#include "engine/analysis/changes/baseline_summary.h"
#include "engine/analysis/changes/run_pair.h"
#include "engine/analysis/gate/agreement_rate.h"
#include "engine/analysis/gate/baseline_check.h"
#include "engine/analysis/gate/fall_test.h"
#include "engine/analysis/gate/false_alarm_shares.h"
#include "engine/analysis/gate/rate.h"
#include "engine/analysis/gate/usable_replies.h"
#include "engine/analysis/statistics/distributions.h"
#include "engine/analysis/statistics/rollout_rates.h"
#include "engine/analysis/variance/agreement.h"
#include "engine/analysis/variance/similarity.h"
#include "engine/base/error.h"

namespace isoprobe {
namespace {

bool lacks_too_many(const Run& run, int eval, int route, bool scored) {
    const std::vector<Outcome>& cells = run.grids[eval][route].cells;
    const auto planned = std::ranges::count_if(
        cells, [&](const Outcome& outcome) { return run.design.knows_requests() || outcome.attempts > 0; });
    return is_over_missing_limit(
        planned - std::ranges::count_if(cells, scored ? &Outcome::has_score : &Outcome::ok), planned);
}

void list_moved_cases(const Replies& replies, const Fall& fall, RouteComparison& result) {
    for (int index = 0; index < replies.cases(); ++index) {
        const CaseCounts& counts = fall.cases[index];
        MovedCase moved{replies.eval().cases[index].name,
                        {counts.old_hits, counts.hits},
                        {counts.old_replies, counts.replies},
                        std::ranges::binary_search(fall.broken, index)};
        if (std::abs(moved.shift()) >= 0.5) result.moved.push_back(std::move(moved));
    }
    std::ranges::stable_sort(result.moved, {}, &MovedCase::shift);
}

void test_first_rollouts(const Replies& replies, double significance, RouteComparison& result) {
    int broken = 0;
    int fixed = 0;
    for (int index = 0; index < replies.cases(); ++index) {
        const auto first_passes = [&](int side) {
            return replies.passes(*std::ranges::find_if(replies.outcomes(side, index), &Outcome::has_score));
        };
        broken += int{first_passes(old_side) && !first_passes(new_side)};
        fixed += int{!first_passes(old_side) && first_passes(new_side)};
    }
    result.single_rollout = true;
    result.too_small = sign_test(replies.cases(), 0) > significance;
    result.p_fell = sign_test(broken, fixed);
    result.fell = result.p_fell <= significance;
    result.rose = sign_test(fixed, broken) <= significance;
}

SpellsMet test_pass_rate(const Replies& replies, const KnownSpells& spells, double false_alarm,
                         RouteComparison& result) {
    const Fall fall =
        test_fall(pass_marks(replies, old_side), pass_marks(replies, new_side), spells, {false_alarm});
    result.pass_rate = {fall.before.mean, fall.after.mean};
    result.per_rollout = {fall.before.per_rollout, fall.after.per_rollout};
    result.p_fell = fall.p;
    result.fell = fall.fell;
    result.rose = fall.rose;
    result.too_small =
        fall.p && p_of_fall({std::vector(fall.before.per_rollout.size(), 1.0), replies.cases()},
                            std::vector(fall.after.per_rollout.size(), 0.0)) > false_alarm * share_for_means;
    result.may_be_spell = fall.may_be_spell;
    result.has_collapsed = fall.has_collapsed;
    result.spells = spells_in_words(fall);
    if (!fall.p && !fall.may_be_spell) test_first_rollouts(replies, false_alarm, result);
    list_moved_cases(replies, fall, result);
    return fall.spells;
}

void measure_pairwise_agreement(const Replies& replies, RouteComparison& result) {
    RouteResult before{old_side};
    RouteResult after{new_side};
    measure_agreement(replies, before);
    measure_agreement(replies, after);
    result.agreement = {before.pairwise_agreement[replies.eval().level],
                        after.pairwise_agreement[replies.eval().level]};
}

void test_flakiness(Run joined, const SpellsMet& spells, double significance, RouteComparison& result) {
    Grid& grid = joined.grids[0][new_side];
    for (const int rollout : spells.rollouts_left_out) {
        for (int index = 0; index < grid.cases; ++index) grid.cells[grid.index(index, rollout)] = {};
    }
    const auto matrix = compare_rollouts(Replies(joined, 0), old_side, {new_side},
                                         [](int a, int b) { return double(a == b); });
    if (!matrix) return;
    result.p_flakier = permutation_p(matrix->total, Statistic::FirstIsSteadier);
    result.flakier = result.p_flakier <= significance;
    if (!result.flakier || !spells.has_recovered) return;
    result.flakier = false;
    result.may_be_spell = true;
    result.spells = unknown_spell_in_words;
}

KnownSpells spells_in_passes(const Run& run, int eval) {
    KnownSpells spells;
    if (!run.suite->evals[eval].is_scored()) return spells;
    const Replies replies(run, eval);
    for (int route = 0; route < std::ssize(run.route_statuses); ++route)
        spells.add(measure_rate(pass_marks(replies, route), false).series());
    return spells;
}

/// Where a judge is reached does not matter, and an import does not say how its scores were made.
bool is_same_measure(const Eval& old_eval, const Eval& new_eval) {
    Scorer before = old_eval.scorer;
    const Scorer& after = new_eval.scorer;
    before.judge = after.judge;
    before.repeats = after.repeats;
    before.any_expected = after.any_expected;
    return (before == after && old_eval.extract == new_eval.extract &&
            old_eval.extract_expected == new_eval.extract_expected) ||
           before.type == "recorded" || after.type == "recorded";
}

/// `answers` are the tests of an eval with no right answers.
RouteComparison compare_route(const RunPair& pair, Match route, const KnownSpells& spells,
                              std::optional<BaselineResult> answers) {
    const bool scored = pair.old_eval.is_scored() && pair.new_eval.is_scored();
    const Run joined = pair.side_by_side(route, scored);
    const Replies replies(joined, 0);
    RouteComparison result{pair.after.suite->routes[route.after].name, route.after, replies.cases()};
    result.incomplete = lacks_too_many(pair.before, pair.eval.before, route.before, scored) ||
                        lacks_too_many(pair.after, pair.eval.after, route.after, scored) ||
                        pair.after.state != RunState::Finished;
    result.vacuity = why_vacuous(pair.after, pair.eval.after, route.after);
    for (const Match each : pair.cases)
        result.lost_cases += int{
            is_unanswered(pair.after, pair.after.grids[pair.eval.after][route.after].of_case(each.after)) &&
            std::ranges::any_of(pair.before.grids[pair.eval.before][route.before].of_case(each.before),
                                &Outcome::ok)};
    result.other_scorer = scored && !is_same_measure(pair.old_eval, pair.new_eval);
    result.scored_once = pair.old_eval.is_scored() != pair.new_eval.is_scored();
    result.wanted_cases = static_cast<int>(pair.new_eval.cases.size());
    SpellsMet met;
    if (answers) {
        result.per_rollout = {answers->before.per_rollout, answers->after.per_rollout};
        for (const ChangedCase& each : answers->cases)
            result.changed_names.push_back(pair.new_eval.cases[each.index].name);
        met = answers->spells;
        result.answers = std::move(answers);
    }
    if (result.cases == 0) return result;
    if (scored) met = test_pass_rate(replies, spells, comparison_false_alarm(pair.after), result);
    if (pair.new_eval.groups_replies()) return result;
    measure_pairwise_agreement(replies, result);
    test_flakiness(joined, met, flakier_false_alarm(pair.after), result);
    return result;
}

/// No score covers actions.
bool has_answers_to_test(const Eval& eval) {
    return !eval.is_scored() || eval.level == Level::Actions;
}

Run with_actions_unscored(const Run& run) {
    return with_evals(run, [](Eval& eval) {
        if (eval.level == Level::Actions) eval.scorer = {};
    });
}

/// By route of the new run.
std::map<int, std::optional<BaselineResult>> test_answers(const RunPair& pair, const Run& held) {
    std::map<int, std::optional<BaselineResult>> results;
    if (!has_answers_to_test(pair.new_eval)) return results;
    const Replies replies(held, pair.eval.after);
    const UsualReplies usual(replies);
    std::map<int, std::map<std::string, Marks>> marks;
    for (const std::string& name : usual.aspects())
        AgreementMarks(usual, name).add_to_tests(usual, name, marks);
    BaselineTests tests(usual, comparison_false_alarm(held));
    for (const Match route : pair.routes) results[route.after] = tests.test(route.after, marks[route.after]);
    return results;
}

/// `held` is the new run with the old one as its baseline.
EvalComparison compare_eval(const RunPair& pair, const Run& held) {
    const int shared = static_cast<int>(pair.cases.size());
    EvalComparison result{pair.new_eval.name,
                          pair.eval.after,
                          shared,
                          {static_cast<int>(pair.old_eval.cases.size()) - shared,
                           static_cast<int>(pair.new_eval.cases.size()) - shared}};
    const KnownSpells spells = spells_in_passes(pair.before, pair.eval.before);
    auto answers = test_answers(pair, held);
    for (const Match route : pair.routes)
        result.routes.push_back(compare_route(pair, route, spells, std::move(answers[route.after])));
    for (const RouteComparison& compared : result.routes)
        result.checks.push_back({check_name::baseline, result.name, compared.name, compared.result()});
    for (int route = 0; route < std::ssize(pair.after.route_statuses); ++route) {
        if (pair.after.route_statuses[route].skipped ||
            std::ranges::count(pair.routes, route, &Match::after) > 0)
            continue;
        const Route& added = pair.after.suite->routes[route];
        result.new_routes.push_back(added.name);
        if (!added.fallback || pair.routes.empty())
            result.checks.push_back({check_name::baseline, result.name, added.name, CheckResult::NotMade});
    }
    result.changes = pair.changes();
    return result;
}

}  // namespace

int RouteComparison::broken_cases() const {
    return static_cast<int>(std::ranges::count_if(moved, &MovedCase::is_beyond_chance));
}

CheckResult RouteComparison::result() const {
    if (fell || (flakier && !rose) || broken_cases() > 0) return CheckResult::Broken;
    if (answers && answers->result != CheckResult::Held) return answers->result;
    return may_be_spell || incomplete || lost_cases > 0 || !vacuity.empty() || scored_once || other_scorer ||
                   too_small || lacks_cases() || (!p_fell && !answers)
               ? CheckResult::NotMade
               : CheckResult::Held;
}

void require_same_redaction(const Run& before, const Run& after) {
    if (before.redacted.has_value() == after.redacted.has_value()) return;
    throw InputError({(before.redacted ? before : after).path},
                     "a redacted copy is compared only with another", "Redact both runs, or neither");
}

Run held_to(const Run& before, Run after) {
    Suite suite = *after.suite;
    for (const Match evals : match_evals(*before.suite, suite)) {
        Eval& eval = suite.evals[evals.after];
        eval.baseline = summarise_as_baseline(before, evals.before, eval);
        eval.baseline_file.clear();
    }
    after.suite = std::make_shared<const Suite>(std::move(suite));
    return after;
}

Comparison compare(const Run& before, const Run& after) {
    require_same_redaction(before, after);
    for (const Run* run : {&before, &after}) {
        if (run->design.is_sequential() || run->design.is_sampled)
            require_representative(*run, "it cannot be compared");
    }
    Comparison comparison{{before.path, after.path}};
    const Run held = std::ranges::any_of(after.suite->evals, has_answers_to_test)
                         ? held_to(with_actions_unscored(before), with_actions_unscored(after))
                         : Run();
    const std::vector<Match> evals = match_evals(*before.suite, *after.suite);
    for (int index = 0; index < std::ssize(after.suite->evals); ++index) {
        const auto eval = std::ranges::find(evals, index, &Match::after);
        if (eval == evals.end()) {
            comparison.checks.push_back(
                {check_name::baseline, after.suite->evals[index].name, "", CheckResult::NotMade});
            continue;
        }
        const EvalComparison& compared =
            comparison.evals.emplace_back(compare_eval({before, after, *eval}, held));
        comparison.checks.insert(comparison.checks.end(), compared.checks.begin(), compared.checks.end());
    }
    const auto note_unmatched = [&](const Suite& suite, int Match::*side) {
        for (int index = 0; index < std::ssize(suite.evals); ++index) {
            if (std::ranges::count(evals, index, side) == 0)
                comparison.unmatched_evals.push_back(suite.evals[index].name);
        }
    };
    note_unmatched(*before.suite, &Match::before);
    note_unmatched(*after.suite, &Match::after);
    return comparison;
}

std::vector<Change> find_changes(const Run& before, const Run& after) {
    if (before.redacted.has_value() != after.redacted.has_value())
        return {{"redaction", "unknown, since only one of the two runs is redacted"}};
    std::vector<Change> changes;
    for (const Match eval : match_evals(*before.suite, *after.suite)) {
        for (Change& change : RunPair(before, after, eval).changes()) {
            if (std::ranges::count(changes, change) == 0) changes.push_back(std::move(change));
        }
    }
    return changes;
}

}  // namespace isoprobe
