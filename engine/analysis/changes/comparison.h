// Is the change between two runs beyond their noise, and what changed with it?
#pragma once

#include <string>
#include <vector>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// Something that two runs recorded differently. It is not shown to cause a change in their results.
struct Change {
    std::string kind;  ///< version, commit, prompt, dataset, scoring, gate, parameters, route, model,
                       ///< fingerprint, ...
    std::string description;
    std::string route;  ///< empty if it is a change for all routes

    bool reaches(const std::string& name) const { return route.empty() || route == name; }
    bool operator==(const Change&) const = default;
};

template <class T>
struct OldAndNew {
    T before{};
    T after{};
};

struct MovedCase {
    std::string name;
    OldAndNew<int> passes, replies;
    bool is_beyond_chance = false;  ///< its fall, by the exact test of each case

    bool broke() const { return passes.before == replies.before && passes.after == 0; }
    double shift() const {
        return double(passes.after) / replies.after - double(passes.before) / replies.before;
    }
};

struct RouteComparison {
    std::string name;
    int route = 0;  ///< in the new run
    int cases = 0;  ///< that both runs answered
    OldAndNew<Metric> pass_rate, agreement;
    OldAndNew<std::vector<double>> per_rollout;
    Metric p_fell, p_flakier;
    bool fell = false, rose = false, flakier = false;
    bool has_collapsed = false;    ///< it fell by this, and not by `p_fell`
    bool single_rollout = false;   ///< only the first rollouts were compared, which a burst can mislead
    bool incomplete = false;       ///< a run lacks over 2% of its replies, or the new one did not finish
    int lost_cases = 0;            ///< that the old run answered, and on which every request now fails
    std::string vacuity;           ///< why the new run's replies say nothing of the route
    bool scored_once = false;      ///< only one of the runs has scores
    bool other_scorer = false;     ///< a kinder scorer or `extract` could hide a fall
    bool too_small = false;        ///< even a fall from 100% to 0% would be within the noise
    bool may_be_spell = false;     ///< a bad spell cannot be told from a regression
    std::string spells;            ///< a clause on those that the new run had
    int wanted_cases = 0;          ///< those of the new run
    std::vector<MovedCase> moved;  ///< the largest fall first
    std::optional<BaselineResult> answers;   ///< only with no right answers, or at level actions
    std::vector<std::string> changed_names;  ///< of the cases in `answers`

    /// Over a tenth of the new run's cases could not be compared.
    bool lacks_cases() const { return cases * 10.0 < wanted_cases * 9.0; }
    int broken_cases() const;
    /// Broken is a regression.
    CheckResult result() const;
    Verdict verdict() const { return verdict_of(result()); }
};

struct EvalComparison {
    std::string name;
    int eval = 0;  ///< in the new run
    int shared_cases = 0;
    OldAndNew<int> unshared_cases;
    std::vector<RouteComparison> routes;
    std::vector<std::string> new_routes;  ///< that the old run cannot speak for
    std::vector<Change> changes;
    /// One for each main route of the new run, and for each fallback that both probed. They have no reasons.
    std::vector<Check> checks;

    Verdict verdict() const { return verdict_of(checks); }
};

struct Comparison {
    OldAndNew<std::string> paths;
    std::vector<EvalComparison> evals;
    std::vector<std::string> unmatched_evals;
    /// Those of `evals`, and one that is not made for each eval that only the new run has.
    std::vector<Check> checks;

    Verdict verdict() const { return verdict_of(checks); }
};

/// Throws InputError if only one is a redacted copy: every text would seem to have changed.
void require_same_redaction(const Run& before, const Run& after);

/// Evals and routes are matched by name, or with each other where each run has only one. Throws as above.
Comparison compare(const Run& before, const Run& after);

/// `after`, with the usual replies of `before` as its evals' baselines.
Run held_to(const Run& before, Run after);

/// Of every eval that both have, without the tests.
std::vector<Change> find_changes(const Run& before, const Run& after);

}  // namespace isoprobe
