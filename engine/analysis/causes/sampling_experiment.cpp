// Each round sends one prompt twice at temperature 0 and twice above it, one request at a time.
#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/variance/divergence.h"
#include "engine/base/text.h"
#include "engine/providers/catalog.h"
#include "engine/providers/protocol.h"

namespace isoprobe {
namespace {

using Result = Experiment::Result;

/// One would do, if no server ever misreported a logprob.
constexpr int draws_to_show = 3;
/// Rounding forks a reply in two, so at most half of the pairs can diverge at any one token.
constexpr double sampled_divergence = 0.6;
/// A few replicas that each repeat themselves also diverge often, but into only a few replies.
constexpr std::size_t sampled_openings = 6;

/// The pairs of one arm.
struct ArmPairs {
    std::map<int, bool> differs;  // by round
    int differing = 0;
    int with_logprobs = 0;
    int drawn = 0;
    double early = 0;  // the chance that any two replies to a prompt diverge near their start
    std::vector<int> cases;
    std::optional<Fork> fork;

    int total() const { return static_cast<int>(differs.size()); }
};

double early_divergence(const std::map<int, std::map<std::string, int>>& openings_by_case) {
    double pairs = 0;
    double equal = 0;
    std::size_t most_openings = 0;
    for (const auto& [index, openings] : openings_by_case) {
        double replies = 0;
        most_openings = std::max(most_openings, openings.size());
        for (const auto& [opening, count] : openings) {
            replies += count;
            equal += count * (count - 1.0);
        }
        pairs += replies * (replies - 1);
    }
    return pairs < 50 || most_openings < sampled_openings ? 0 : 1 - equal / pairs;
}

ArmPairs read_pairs(const RouteTrials& trials, const char* arm, bool is_open) {
    ArmPairs pairs;
    std::map<int, std::map<std::string, int>> openings;
    for (const auto& [round, trial] : trials.rounds(arms::numbered(arm, 0))) {
        const Outcome* first = trials.reply(arms::numbered(arm, 0), round);
        const Outcome* second = trials.reply(arms::numbered(arm, 1), round);
        if (first == nullptr || second == nullptr) continue;
        const bool differs =
            trials.key(*first, ComparisonLevel::Output) != trials.key(*second, ComparisonLevel::Output);
        const bool drawn = diverge_by_a_draw(trials.tokens(*first), trials.tokens(*second),
                                             is_constrained(trials.sampling(), trials.spec()));
        pairs.differs[round] = differs;
        pairs.differing += int{differs};
        pairs.with_logprobs += int{std::ranges::any_of(
            trials.tokens(*first), [](const TokenLogprobs& token) { return token.alternatives.size() > 1; })};
        for (const Outcome* reply : {first, second})
            ++openings[trial.case_index][trials.key(*reply, ComparisonLevel::Opening)];
        if ((differs && !pairs.fork) || (drawn && pairs.drawn == 0))
            pairs.fork =
                trials.fork(is_open ? -1 : trial.case_index, {"one reply", "the next"}, *first, *second);
        pairs.drawn += int{drawn};
        if (differs && !is_open && std::ranges::count(pairs.cases, trial.case_index) == 0)
            pairs.cases.push_back(trial.case_index);
    }
    pairs.early = early_divergence(openings);
    return pairs;
}

class SamplingJudge {
public:
    explicit SamplingJudge(const RouteTrials& trials)
        : trials_(trials),
          greedy_(read_pairs(trials, arms::greedy, false)),
          sampled_(read_pairs(trials, arms::sampled, false)),
          open_greedy_(read_pairs(trials, arms::open_greedy, true)),
          open_sampled_(read_pairs(trials, arms::open_sampled, true)) {}

    /// Is the greedy decoding that the suite asks for in effect?
    Experiment judge_greedy_suite() const {
        Experiment experiment = begin(greedy_, "temperature 1");
        if (!experiment.detail.fork || (greedy_.drawn == 0 && open_greedy_.drawn > 0))
            experiment.detail.fork = open_greedy_.fork;
        const int pairs = greedy_.total() + open_greedy_.total();
        const int drawn = greedy_.drawn + open_greedy_.drawn;
        if (drawn >= draws_to_show) {
            return finish(std::move(experiment), Result::Shown,
                          fmt::format("The request asks for greedy decoding, yet {} of {} pairs of replies "
                                      "without load diverged where one took a token that was not the "
                                      "likeliest, in a way that no penalty explains.",
                                      drawn, pairs));
        }
        if (2 * pairs < trials_.sizes().temperature_rounds()) return untested(too_few_replies);
        if (2 * (greedy_.with_logprobs + open_greedy_.with_logprobs) > pairs) {
            return finish(
                std::move(experiment), Result::NotShown,
                fmt::format("{} of {} pairs of replies without load diverged where one took a token that was "
                            "not the likeliest, in a way that no penalty explains.",
                            drawn, pairs));
        }
        if (const std::string refusal = trials_.refusal(arms::check_temperature, "temperature", "1");
            !refusal.empty())
            return untested("The route gives no logprobs. " + refusal);
        const bool on_open = open_greedy_.early > greedy_.early;
        const double cold = on_open ? open_greedy_.early : greedy_.early;
        const double hot = on_open ? open_sampled_.early : sampled_.early;
        return finish(
            std::move(experiment),
            cold >= sampled_divergence && cold >= hot - 0.15 ? Result::Associated : Result::NotShown,
            fmt::format("On {}, {:.0f}% of pairs of replies without load diverge at the start at temperature "
                        "0, and {:.0f}% at temperature 1. The route gives no logprobs to settle it.",
                        on_open ? "an open-ended prompt" : "the fragile cases", 100 * cold, 100 * hot));
    }

    /// Is the sampling that the suite allows what makes its replies differ?
    Experiment judge_sampled_suite() const {
        Experiment experiment = begin(sampled_, "the suite's temperature");
        SignCount count{trials_.sizes().temperature_rounds()};
        for (const auto& [round, differs] : sampled_.differs) {
            if (greedy_.differs.contains(round)) count.add(differs, greedy_.differs.at(round));
        }
        const std::string refusal = trials_.refusal(arms::check_temperature, "temperature", "0");
        if (sampled_.drawn >= draws_to_show) {
            return finish(std::move(experiment), Result::Shown,
                          fmt::format("The request allows sampling, and {} of {} pairs of replies without "
                                      "load diverged where one took a token that was not the likeliest. {}",
                                      sampled_.drawn, sampled_.total(),
                                      refusal.empty() ? fmt::format("At temperature 0, {} of {} diverged.",
                                                                    greedy_.differing, greedy_.total())
                                                      : refusal));
        }
        if (!refusal.empty()) return untested(refusal);
        experiment.summary = fmt::format(
            "The request allows sampling. As it is, {} of {} pairs of replies without load differed, and at "
            "temperature 0, {} of {}",
            sampled_.differing, sampled_.total(), greedy_.differing, greedy_.total());
        count.conclude(experiment);
        return experiment;
    }

private:
    Experiment begin(const ArmPairs& own, const std::string& above_zero) const {
        Experiment experiment{CauseKind::Sampling, trials_.route()};
        experiment.detail = {
            .counted = "pairs of replies without load that differ", .cases = own.cases, .fork = own.fork};
        const auto add = [&](const std::string& name, const ArmPairs& pairs) {
            if (pairs.total() > 0) experiment.detail.arms.push_back({name, pairs.total(), pairs.differing});
        };
        add("temperature 0", greedy_);
        add(above_zero, sampled_);
        add("open-ended prompt, temperature 0", open_greedy_);
        add("open-ended prompt, " + above_zero, open_sampled_);
        return experiment;
    }

    static Experiment finish(Experiment experiment, Result result, std::string summary) {
        experiment.result = result;
        experiment.summary = std::move(summary);
        return experiment;
    }

    Experiment untested(std::string why) const {
        return {CauseKind::Sampling, trials_.route(), Result::NotTested, std::move(why)};
    }

    const RouteTrials& trials_;
    ArmPairs greedy_, sampled_, open_greedy_, open_sampled_;
};

}  // namespace

bool can_send(const Route& route, const std::string& parameter) {
    const bool known = std::ranges::count(all_apis(), route.api, &Api::name) > 0;  // an import has none
    return !known || unsendable_parameters(route, {{{parameter, "0"}}}).empty();
}

Sampling sampling_sent(const Eval& eval, const Route& route) {
    Sampling sampling = eval.sampling_for(route);
    std::erase_if(sampling.values, [&](const auto& parameter) { return !can_send(route, parameter.first); });
    return sampling;
}

bool is_constrained(const Sampling& sampling, const Route& route) {
    return sampling.values.contains("response_format") || sampling.values.contains("tools") ||
           !route.body.empty();
}

bool asks_greedy(const Sampling& sampling) {
    return sampling.number("temperature") == 0 || sampling.number("top_k") == 1;
}

bool may_be_sampled(const Sampling& sampling, const Route& route) {
    if (route.is_plain_http()) return false;  // nothing is known of how it decodes
    return !asks_greedy(sampling) || ignores_temperature(route.model);
}

std::string sampling_in_words(const Sampling& sampling, const Route& route) {
    if (ignores_temperature(route.model))
        return "Temperature has no effect on this model, which always samples.";
    const Metric temperature = sampling.number("temperature");
    return temperature ? fmt::format("The request asks for temperature {}.", *temperature)
                       : "The request sets no temperature, so the server's default applies, and that usually "
                         "samples.";
}

Experiment judge_sampling(const TrialSetting& setting) {
    const RouteTrials& trials = setting.trials;
    const bool greedy = asks_greedy(trials.sampling());
    const std::string shortfall =
        greedy ? trials.shortfall(arms::numbered(arms::open_greedy, 1), trials.sizes().open_rounds())
               : trials.shortfall(arms::numbered(arms::sampled, 1), trials.sizes().temperature_rounds());
    if (!shortfall.empty()) return {CauseKind::Sampling, trials.route(), Result::NotTested, shortfall};
    const SamplingJudge judge(trials);
    return greedy ? judge.judge_greedy_suite() : judge.judge_sampled_suite();
}

}  // namespace isoprobe
