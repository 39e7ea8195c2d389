#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/causes.h"
#include "engine/analysis/causes/experiments.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// The causes of one route's own variation.
class RouteExplanation {
public:
    RouteExplanation(const Replies& replies, const EvalResult& result, const RouteResult& route)
        : replies_(replies),
          result_(result),
          route_(route),
          sampling_(sampling_sent(replies.eval(), replies.suite().routes[route.route])) {}

    std::vector<Cause> explain() {
        for (const AttributeSplit& split : route_.splits) {
            if (split.suggests != CauseKind::NotObservable)
                add(split.suggests, split.summary + caveat(split)).detail = split.detail;
        }
        const Experiment* sampling = experiment_on(result_, route_.route, CauseKind::Sampling);
        if (causes_.empty() && sampling != nullptr && sampling->result == Experiment::Result::Associated)
            add(CauseKind::Sampling, sampling->summary).detail = sampling->detail;
        for (const CauseKind kind : {CauseKind::Sampling, CauseKind::PromptCache, CauseKind::BatchLoad})
            add_if_shown(kind);
        if (causes_.empty() && route_.stability == Stability::Varying) by_sampling(sampling);
        if (causes_.empty()) admit_unexplained();
        if (!route_.splits.empty() && route_.splits.back().suggests == CauseKind::NotObservable &&
            !causes_.empty() && !causes_[0].shown)
            causes_[0].evidence += " " + route_.splits.back().summary;
        by_replays();
        add_if_shown(CauseKind::ResponseCache);
        return std::move(causes_);
    }

private:
    Cause& add(CauseKind kind, std::string evidence) {
        return causes_.emplace_back(Cause{kind, {route_.route}, std::move(evidence)});
    }

    static std::string caveat(const AttributeSplit& split) {
        return split.suggests == CauseKind::RecordedAttribute
                   ? " A column that was computed from the output would do the same."
                   : "";
    }

    /// An experiment supersedes what was only associated with its cause.
    void add_if_shown(CauseKind kind) {
        const Experiment* experiment = experiment_on(result_, route_.route, kind);
        if (experiment == nullptr || experiment->result != Experiment::Result::Shown) return;
        std::erase_if(causes_, [&](const Cause& cause) { return cause.kind == kind; });
        causes_.push_back({kind, {route_.route}, experiment->summary, "", true, experiment->detail});
        if (kind == CauseKind::ResponseCache)
            causes_.back().evidence += " So this route's agreement with itself says nothing about its model.";
    }

    void by_replays() {
        if (route_.cached > route_.replayed) {
            add(CauseKind::ResponseCache,
                fmt::format(
                    "A gateway's headers mark {} as replayed from its cache. They enter no statistic.",
                    counted(route_.cached - route_.replayed, "reply", "replies")));
        } else if (route_.replayed > 0) {
            add(CauseKind::ResponseCache,
                fmt::format(
                    "{} repeat the id of an earlier reply to the same case, as a cache's would. They are not "
                    "draws of their own, and enter no statistic.",
                    counted(route_.replayed, "reply", "replies")));
        }
    }

    void by_sampling(const Experiment* tried) {
        const bool below_top = route_.logprobs && route_.logprobs->tokens_below_top > 0 &&
                               !is_constrained(sampling_, replies_.suite().routes[route_.route]);
        const bool always_top =
            route_.logprobs && route_.logprobs->tokens_checked > 0 && route_.logprobs->tokens_below_top == 0;
        // That the request allows sampling is no sign of it where temperature 0 was as noisy.
        const bool no_better_greedy =
            tried != nullptr && tried->result == Experiment::Result::NotShown &&
            tried->detail.arms.size() > 1 &&
            2 * tried->detail.arms[0].changed >= std::max(1, tried->detail.arms[1].changed);
        if (always_top || (!below_top && (asks_greedy(sampling_) || !replies_.run().design.knows_requests() ||
                                          no_better_greedy)))
            return;

        std::string evidence =
            "The request sets no temperature, so the server's default applies, and that usually samples.";
        if (const Metric temperature = sampling_.number("temperature"))
            evidence = fmt::format("The request asks for temperature {}.", *temperature);
        if (below_top) {
            evidence += fmt::format(" Its logprobs show that {} of {} chosen tokens were not the likeliest.",
                                    route_.logprobs->tokens_below_top, route_.logprobs->tokens_checked);
        }
        add(CauseKind::Sampling, evidence).detail = own_variants();
    }

    /// The cases on which it varies, and the fork of the one that is most evenly split.
    Evidence own_variants() const {
        const auto column = &route_ - result_.routes.data();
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
        if (!route_.logprobs || route_.logprobs->tokens_checked == 0 || route_.logprobs->tokens_below_top > 0)
            return "";
        if (route_.logprobs->cases_moved == 0) return " Every chosen token was the likeliest.";
        return fmt::format(
            " Every chosen token was the likeliest, but logprobs moved by up to {:.2g} between repeats. {}",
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
        return text;
    }

    void admit_unexplained() {
        if (route_.stability == Stability::Varying) {
            add(CauseKind::NotObservable,
                fmt::format("It varies on {} of {} cases, and no recorded attribute splits the outputs.{}{}",
                            route_.varying_cases, replies_.cases(), what_logprobs_say(), what_was_tried()))
                .detail = own_variants();
        } else if (std::optional<Fork> fork = variation_in_experiments()) {
            add(CauseKind::NotObservable,
                "It varied during the experiments, though not in the pilot run." + what_was_tried())
                .detail = {.cases = {fork->case_index}, .fork = fork};
        }
    }

    const Replies& replies_;
    const EvalResult& result_;
    const RouteResult& route_;
    Sampling sampling_;
    std::vector<Cause> causes_;
};

/// One entry for all the routes whose streams are the odd ones.
std::optional<Cause> explain_by_generators(const EvalResult& result) {
    std::optional<Cause> cause;
    for (const Experiment& experiment : result.experiments) {
        if (experiment.cause != CauseKind::Rng || experiment.result != Experiment::Result::Shown) continue;
        if (!cause) cause = {CauseKind::Rng, {}, experiment.summary, "", true, experiment.detail};
        cause->routes.push_back(experiment.route);
    }
    return cause;
}

}  // namespace

std::vector<Cause> explain_routes(const Replies& replies, const EvalResult& result) {
    std::vector<Cause> causes;
    for (const RouteResult& route : result.routes) {
        std::ranges::move(RouteExplanation(replies, result, route).explain(), std::back_inserter(causes));
        if (auto format = explain_by_format(replies, {route.route})) causes.push_back(std::move(*format));
    }
    if (auto generators = explain_by_generators(result)) causes.push_back(std::move(*generators));
    return causes;
}

}  // namespace isoprobe
