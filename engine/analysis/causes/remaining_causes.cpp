// What accounts for the variation of a route that nothing recorded does.
#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/causes.h"
#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/episodes/episode_summary.h"
#include "engine/base/text.h"
#include "engine/providers/catalog.h"

namespace isoprobe {
namespace {

/// The part of an arm's changes that its control arm did not have too.
double excess_of(const Arm& treated, const Arm& control) {
    const double rate = double(treated.changed) / std::max(1, treated.total),
                 noise = double(control.changed) / std::max(1, control.total);
    return share_beyond_noise(rate, noise);
}

class RemainingCauses {
public:
    RemainingCauses(const RouteResult& route, Shares& shares)
        : replies_(shares.replies()),
          result_(shares.result()),
          route_(route),
          shares_(shares),
          spec_(replies_.suite().routes[route.route]),
          sampling_(sampling_sent(replies_, route.route)) {}

    void explain() {
        for (const CauseKind kind :
             {CauseKind::PromptCache, CauseKind::BatchLoad, CauseKind::Sampling, CauseKind::ResponseCache}) {
            if (const Experiment* experiment = shown_on(result_, route_.route, kind))
                by_experiment(*experiment);
        }
        if (!shares_.cause_on(route_.route, {CauseKind::Sampling}) && is_mostly_unexplained()) by_sampling();
        const bool is_reference = replies_.run().design.experiments &&
                                  replies_.run().design.experiments->sizes[route_.route].is_reference;
        if (is_mostly_unexplained() && !is_reference) admit_unexplained();
        const auto first = std::ranges::find(shares_.causes(), std::vector{route_.route}, &Cause::routes);
        if (!route_.splits.empty() && route_.splits.back().lead.empty() && first != shares_.causes().end() &&
            !first->shown)
            first->evidence += " " + route_.splits.back().summary;
    }

private:
    int add(CauseKind kind, std::string evidence, Evidence detail) {
        return shares_.add({kind, {route_.route}, std::move(evidence), "", false, std::move(detail)});
    }

    bool has_own_cause() const {
        return std::ranges::any_of(shares_.causes(), [&](const Cause& cause) {
            return cause.scope == Cause::Scope::OneRoute && cause.routes == std::vector{route_.route} &&
                   cause.kind != CauseKind::Grader && cause.kind != CauseKind::NotObservable;
        });
    }

    bool is_mostly_unexplained() const {
        const double left = shares_.left_on(route_.route);
        return !has_own_cause() || (left > 0 && 2 * left >= route_.agreement.replies - route_.agreement.hits);
    }

    /// The pilot run was under load, and each prompt's first request found a cold cache.
    Claim claim_of(const Experiment& experiment) const {
        const std::vector<Arm>& arms = experiment.detail.arms;
        if (experiment.cause == CauseKind::ResponseCache || arms.size() < 2)
            return shares_.even_claim(double(experiment.cause == CauseKind::Sampling));
        if (experiment.cause == CauseKind::Sampling) {
            if (shares_.cause_on(route_.route, {CauseKind::Sampling}))
                return shares_.even_claim(0);  // its logprobs have told which
            return shares_.even_claim(asks_greedy(sampling_) ? 1 : excess_of(arms[1], arms[0]));
        }
        if (experiment.cause == CauseKind::BatchLoad || arms[0].name == cold_under_load)
            return shares_.even_claim(excess_of(arms[1], arms[0]));
        Claim claim = shares_.even_claim(0);
        for (std::size_t cell = 0; cell < claim.size(); cell += replies_.rollouts())
            claim[cell] = excess_of(arms[0], arms[1]);
        return claim;
    }

    void by_experiment(const Experiment& experiment) {
        const Claim claim = claim_of(experiment);
        const std::string caveat =
            experiment.cause == CauseKind::ResponseCache
                ? " So this route's agreement with itself says nothing about its model."
                : "";
        shares_.take(
            shares_.add(
                {experiment.cause, {route_.route}, experiment.summary + caveat, "", true, experiment.detail}),
            route_.route, claim);
    }

    /// Without logprobs, nothing says which replies were drawn.
    void by_sampling() {
        const Experiment* tried = experiment_on(result_, route_.route, CauseKind::Sampling);
        if (tried != nullptr && tried->result == Experiment::Result::Associated &&
            !shares_.cause_on(route_.route, {CauseKind::HiddenRouting, CauseKind::ModelVersion,
                                             CauseKind::FixedReply, CauseKind::CrossedReplies}))
            return shares_.take(add(CauseKind::Sampling, tried->summary, tried->detail), route_.route,
                                shares_.even_claim(1));
        const bool always_top =
            route_.logprobs && route_.logprobs->tokens_checked > 0 && route_.logprobs->tokens_below_top == 0;
        // That the request allows sampling is no sign of it where temperature 0 was as noisy.
        const bool no_better_greedy =
            tried != nullptr && tried->result == Experiment::Result::NotShown &&
            tried->detail.arms.size() > 1 &&
            2 * tried->detail.arms[0].changed >= std::max(1, tried->detail.arms[1].changed) &&
            !ignores_temperature(spec_.model);
        if (route_.stability == Stability::Varying && !always_top && !no_better_greedy &&
            replies_.run().design.knows_requests() && may_be_sampled(sampling_, spec_))
            shares_.take(add(CauseKind::Sampling, sampling_in_words(sampling_, spec_), own_variants()),
                         route_.route, shares_.even_claim(1));
    }

    /// The cases on which it varies, and the fork of the one that is most evenly split.
    Evidence own_variants() const {
        const std::size_t column = result_.column_of(route_.route);
        Evidence evidence;
        int best = 0;
        for (int index = 0; index < replies_.cases(); ++index) {
            if (result_.cases[index].routes[column].variants < 2) continue;
            evidence.cases.push_back(index);
            std::vector<Tally> forms = tally(replies_.forms(route_.route, index));
            std::ranges::stable_sort(forms, std::greater{}, &Tally::count);
            // A difference of format has a finding of its own, so any other is the better example.
            const int weight = tally(replies_.forms(route_.route, index, Level::ParsedJson)).size() > 1
                                   ? 1 + forms[1].count
                                   : 1;
            if (weight <= best) continue;
            best = weight;
            evidence.fork = {
                index,
                {counted(forms[0].count, "reply", "replies"), counted(forms[1].count, "reply", "replies")},
                {replies_.variant_on(route_.route, index, forms[0].form),
                 replies_.variant_on(route_.route, index, forms[1].form)}};
        }
        return evidence;
    }

    /// What a diagnosis saw beyond its pilot run: replies without load to one case that are not all equal.
    std::optional<Fork> variation_in_experiments() const {
        if (!replies_.run().design.experiments) return std::nullopt;
        const RouteTrials trials(replies_, route_.route);
        std::map<int, const Outcome*> first;
        for (const char* arm : {arms::warm_up, arms::alone, arms::loaded, arms::routing}) {
            for (const auto& [round, trial] : trials.rounds(arm)) {
                if (!trial.outcome.has_output()) continue;
                const Outcome& earlier = *first.try_emplace(trial.case_index, &trial.outcome).first->second;
                if (trials.key(earlier, ComparisonLevel::Output) !=
                    trials.key(trial.outcome, ComparisonLevel::Output))
                    return trials.fork(trial.case_index, {"one reply", "a later one"}, earlier,
                                       trial.outcome);
            }
        }
        return std::nullopt;
    }

    std::string what_logprobs_say() const {
        if (!route_.logprobs || route_.logprobs->tokens_checked == 0) return "";
        std::string choices = route_.logprobs->tokens_below_top == 0
                                  ? " Every chosen token was the likeliest."
                                  : " Some chosen tokens were not the likeliest, but a penalty or a "
                                    "schema can explain each of them.";
        if (route_.logprobs->cases_moved == 0) return choices;
        return fmt::format("{} Logprobs moved by up to {:.2g} between repeats. {}", choices,
                           route_.logprobs->largest_spread,
                           replies_.run().design.experiments
                               ? "Other users' load can do that, and cannot be seen from outside."
                               : "Batching or a prompt cache can do that; a run alone cannot show which.");
    }

    std::string what_was_tried() const {
        std::map<Experiment::Result, std::vector<std::string>> causes;
        for (const Experiment& experiment : result_.experiments) {
            if (experiment.route == route_.route && experiment.cause != CauseKind::Rng &&
                experiment.cause != CauseKind::ResponseCache)
                causes[experiment.result].push_back(name_of(experiment.cause));
        }
        std::string text;
        if (const auto& tried = causes[Experiment::Result::NotShown]; !tried.empty())
            text +=
                fmt::format(" Tried and not shown, which does not rule them out: {}.", list_in_words(tried));
        if (const auto& untried = causes[Experiment::Result::NotTested]; !untried.empty())
            text += fmt::format(" Not tested: {}.", list_in_words(untried));
        const Experiment* cache = experiment_on(result_, route_.route, CauseKind::PromptCache);
        if (cache != nullptr && cache->result == Experiment::Result::NotShown &&
            cache->detail.p.value_or(1) <= experiment_significance)
            text += " " + cache->summary;
        return text;
    }

    void admit_unexplained() {
        if (route_.stability == Stability::Varying && has_own_cause()) {
            add(CauseKind::NotObservable,
                "The other causes leave most of its variation unexplained." + what_logprobs_say() +
                    what_was_tried(),
                own_variants());
        } else if (route_.stability == Stability::Varying) {
            add(CauseKind::NotObservable,
                fmt::format("It varies on {} of {} cases, and no recorded attribute was found to split the "
                            "outputs.{}{}{}",
                            route_.varying_cases, replies_.cases(),
                            route_.backends.empty()
                                ? ""
                                : " Its reported " + printable(route_.backends[0].attribute, 40) +
                                      " did vary, and more replies might tie it to them.",
                            what_logprobs_say(), what_was_tried()),
                own_variants());
        } else if (std::optional<Fork> fork = variation_in_experiments()) {
            add(CauseKind::NotObservable,
                "It varied during the experiments, though not in the pilot run." + what_was_tried(),
                {.cases = {fork->case_index}, .fork = fork});
        }
    }

    const Replies& replies_;
    const EvalResult& result_;
    const RouteResult& route_;
    Shares& shares_;
    const Route& spec_;
    Sampling sampling_;
};

}  // namespace

void explain_the_rest(const RouteResult& route, Shares& shares) {
    RemainingCauses(route, shares).explain();
}

}  // namespace isoprobe
