// Each round sends every route the same case: twice under the round's seed, and once at temperature 0.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/analysis/causes/experiments.h"

namespace isoprobe {
namespace {

struct SeededRound {
    const Outcome* seeded;
    const Outcome* greedy;
};

struct SeededRoute {
    const RouteTrials* trials;
    std::string untested;
    int answered = 0;
    std::map<int, SeededRound> repeated;  // the rounds in which it repeated itself

    bool honours_seeds() const { return untested.empty() && 10 * std::ssize(repeated) >= 9L * answered; }
};

std::string why_seeds_are_untested(const RouteTrials& trials) {
    if (asks_greedy(trials.sampling())) return "The suite asks for greedy decoding, which uses no generator.";
    for (const std::string& reason : {trials.refusal(arms::check_seed, "seed", "set"),
                                      trials.refusal(arms::check_temperature, "temperature", "0"),
                                      trials.shortfall(arms::unsampled, trials.sizes().rounds)}) {
        if (!reason.empty()) return reason;
    }
    return "";
}

SeededRoute read_seeded(const RouteTrials& trials) {
    SeededRoute route{&trials, why_seeds_are_untested(trials)};
    if (!route.untested.empty()) return route;
    for (const auto& [round, trial] : trials.rounds(arms::unsampled)) {
        const Outcome* first = trials.reply(arms::numbered(arms::seeded, 0), round);
        const Outcome* second = trials.reply(arms::numbered(arms::seeded, 1), round);
        const Outcome* greedy = trials.reply(arms::unsampled, round);
        if (first == nullptr || second == nullptr || greedy == nullptr) continue;
        ++route.answered;
        if (trials.key(*first, ComparisonLevel::Output) == trials.key(*second, ComparisonLevel::Output))
            route.repeated[round] = {first, greedy};
    }
    if (2 * route.answered < trials.sizes().rounds) route.untested = too_few_replies;
    return route;
}

/// Other odds give other draws from one generator, so these must agree too where they are known.
bool have_equal_odds(const std::vector<TokenLogprobs>& first, const std::vector<TokenLogprobs>& second) {
    constexpr double rounding = 0.01;
    return first.empty() || second.empty() ||
           std::ranges::equal(first, second, [](const TokenLogprobs& a, const TokenLogprobs& b) {
               return std::abs(a.chosen.logprob - b.chosen.logprob) <= rounding;
           });
}

bool are_asked_alike(const RouteTrials& first, const RouteTrials& second) {
    const Sampling ignored{{{"seed", "null"}, {"logprobs", "null"}}};
    // A local route's replies are cut short.
    return first.sampling().with(ignored) == second.sampling().with(ignored) &&
           first.spec().local.empty() == second.spec().local.empty();
}

struct StreamComparison {
    Experiment experiment;
    bool agree = false;
};

StreamComparison compare_streams(const SeededRoute& ours, const SeededRoute& theirs, int pairs) {
    const RouteTrials& trials = *ours.trials;
    const auto& routes = trials.replies().suite().routes;
    const std::array names{routes[theirs.trials->route()].name, routes[trials.route()].name};
    Experiment experiment{CauseKind::Rng, trials.route()};
    SignCount count{std::min(trials.sizes().rounds, theirs.trials->sizes().rounds)};
    Arm greedy{"temperature 0"};
    Arm seeded{"sampled under one seed"};
    Changes changes;
    for (const auto& [round, own] : ours.repeated) {
        if (!theirs.repeated.contains(round)) continue;
        const SeededRound& other = theirs.repeated.at(round);
        const bool streams_differ = trials.key(*own.seeded, ComparisonLevel::Output) !=
                                    trials.key(*other.seeded, ComparisonLevel::Output);
        const bool greedy_differs =
            trials.key(*own.greedy, ComparisonLevel::Output) !=
                trials.key(*other.greedy, ComparisonLevel::Output) ||
            !have_equal_odds(trials.tokens(*own.greedy), trials.tokens(*other.greedy));
        count.add(streams_differ, greedy_differs);
        seeded.changed += int{streams_differ};
        greedy.changed += int{greedy_differs};
        if (streams_differ)
            changes.add(trials, trials.case_of(arms::unsampled, round), names, *other.seeded, *own.seeded,
                        experiment.detail);
    }
    greedy.total = seeded.total = count.usable;
    experiment.detail.counted = "rounds in which the two routes differ";
    experiment.detail.arms = {greedy, seeded};
    experiment.summary = fmt::format(
        "{} and {} each repeat themselves under a seed. Given the same one they differed in {} of {} rounds, "
        "and at temperature 0 in {}",
        names[1], names[0], seeded.changed, count.usable, greedy.changed);
    count.conclude(experiment);
    const bool proven =
        20 * greedy.changed <= count.usable && experiment.detail.p <= experiment_significance / pairs;
    if (experiment.result == Experiment::Result::Shown && !proven)
        experiment.result = Experiment::Result::NotShown;
    return {experiment, 10 * seeded.changed < count.usable};
}

Experiment judge_lone_generator(const SeededRoute& route) {
    Experiment experiment{CauseKind::Rng, route.trials->route(), Experiment::Result::NotTested,
                          route.untested};
    if (!route.untested.empty()) return experiment;
    experiment.summary = fmt::format(
        "Under a seed it repeated itself in {} of {} rounds, {}.", route.repeated.size(), route.answered,
        !route.honours_seeds() ? "so there is no stream to compare"
        : route.trials->sampling().values.contains("seed")
            ? "but no route that is asked alike does, so there is none to compare with"
            : "but the suite sets none");
    return experiment;
}

}  // namespace

std::vector<Experiment> judge_generators(const std::vector<RouteTrials>& routes) {
    std::vector<Experiment> experiments;
    std::vector<SeededRoute> seeded;
    experiments.reserve(routes.size());
    for (const RouteTrials& trials : routes)
        experiments.push_back(judge_lone_generator(seeded.emplace_back(read_seeded(trials))));
    const auto takes_part = [&](std::size_t index) {
        return seeded[index].honours_seeds() && routes[index].sampling().values.contains("seed");
    };
    const int pairs = static_cast<int>(routes.size() * (routes.size() - 1) / 2);
    std::map<std::pair<std::size_t, std::size_t>, Experiment> compared;
    std::vector<int> allies(routes.size());
    for (std::size_t ours = 0; ours < routes.size(); ++ours) {
        for (std::size_t theirs = 0; theirs < routes.size(); ++theirs) {
            if (ours == theirs || !takes_part(ours) || !takes_part(theirs) ||
                !are_asked_alike(routes[ours], routes[theirs]))
                continue;
            StreamComparison found = compare_streams(seeded[ours], seeded[theirs], pairs);
            allies[ours] += int{found.agree};
            compared.emplace(std::pair(ours, theirs), std::move(found.experiment));
        }
    }
    // A route that more others agree with is not the odd one.
    for (auto& [pair, experiment] : compared) {
        const auto [ours, theirs] = pair;
        if (experiment.result == Experiment::Result::Shown && allies[ours] > allies[theirs]) continue;
        if (experiment.result < experiments[ours].result) experiments[ours] = std::move(experiment);
    }
    return experiments;
}

}  // namespace isoprobe
