#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/experiments.h"

namespace isoprobe {
namespace {

struct Usual {
    const Outcome* reply = nullptr;
    int count = 0;
};

/// A tie goes to the latest, since the first may have met a cold cache.
Usual usual_reply(const RouteTrials& trials, const std::vector<const Outcome*>& warm_up,
                  ComparisonLevel level) {
    std::map<std::string, int> seen;
    Usual usual;
    for (const Outcome* reply : warm_up) {
        if (const int count = ++seen[trials.key(*reply, level)]; count >= usual.count) usual = {reply, count};
    }
    return usual;
}

/// The share of the warmed-up cases on which at least so many replies were equal.
double steady_share(const RouteTrials& trials, ComparisonLevel level, int least) {
    int cases = 0;
    int steady = 0;
    for (const std::vector<const Outcome*>& warm_up : replies_in(trials, arms::warm_up)) {
        cases += int{!warm_up.empty()};
        steady += int{usual_reply(trials, warm_up, level).count >= least};
    }
    return cases == 0 ? 0 : double(steady) / cases;
}

/// The spans of time in which a round's background load of this arm was being answered.
std::vector<std::pair<std::int64_t, std::int64_t>> background_spans(const RouteTrials& trials,
                                                                    const char* arm, int round) {
    std::vector<std::pair<std::int64_t, std::int64_t>> spans;
    for (int number = 0; trials.sent(arms::numbered(arm, number), round) != nullptr; ++number) {
        if (const Outcome* background = trials.reply(arms::numbered(arm, number), round))
            spans.emplace_back(background->started_us, background->started_us + background->duration_us);
    }
    std::ranges::sort(spans);
    return spans;
}

/// Background load that was refused, held back by a rate limit or over too soon is no load.
bool was_under_load(const RouteTrials& trials, const char* background, int round, const Outcome& loaded) {
    const auto spans = background_spans(trials, background, round);
    if (spans.empty() || spans[0].first > loaded.started_us) return false;
    std::int64_t covered = 0;
    std::int64_t reached = loaded.started_us;
    for (const auto& [start, end] : spans) {
        const std::int64_t until = std::min(end, loaded.started_us + loaded.duration_us);
        covered += std::max<std::int64_t>(0, until - std::max(start, reached));
        reached = std::max(reached, until);
    }
    return covered > 0 && 2 * covered >= loaded.duration_us;
}

/// Both replies must follow background load, or only the loaded one would find its prompt evicted.
bool was_controlled(const RouteTrials& trials, int round, const Outcome& loaded) {
    return was_under_load(trials, arms::background, round, loaded) &&
           !background_spans(trials, arms::drained_background, round).empty();
}

/// Rounding can make a model end early, but then the model says that it stopped.
bool is_cut_short(const Run& run, const Outcome& reply, const Outcome& whole) {
    const std::string &text = run.texts[reply.text], &whole_text = run.texts[whole.text];
    return text.size() < whole_text.size() && whole_text.starts_with(text) &&
           (run.texts[reply.finish_reason] != "stop" || text.empty()) &&
           run.texts[whole.finish_reason] == "stop";
}

}  // namespace

RepliesByCase replies_in(const RouteTrials& trials, const std::string& arm) {
    RepliesByCase by_case(trials.replies().cases());
    for (const auto& [round, trial] : trials.rounds(arm)) {
        if (const Outcome* reply = trials.reply(arm, round)) by_case[trial.case_index].push_back(reply);
    }
    return by_case;
}

RepliesByCase replies_alone_and_loaded(const RouteTrials& trials) {
    RepliesByCase by_case(trials.replies().cases());
    for (const auto& [round, trial] : trials.rounds(arms::alone)) {
        const std::array pair{trials.reply(arms::alone, round), trials.reply(arms::loaded, round)};
        if (std::ranges::count(pair, nullptr) == 0)
            std::ranges::copy(pair, std::back_inserter(by_case[trial.case_index]));
    }
    return by_case;
}

Backends::Backends(const RouteTrials& trials, ComparisonLevel level, bool known_to_differ) {
    const RepliesByCase warm_ups = known_to_differ ? RepliesByCase() : replies_in(trials, arms::warm_up);
    for (int index = 0; index < std::ssize(warm_ups); ++index) {
        for (const Outcome* first : warm_ups[index]) {
            for (const Outcome* second : warm_ups[index]) {
                if (trials.key(*first, level) == trials.key(*second, level))
                    alike_.insert({index, first->served, second->served});
            }
        }
    }
}

ComparisonLevel choose_comparison_level(const RouteTrials& trials) {
    const RepliesByCase warm_ups = replies_in(trials, arms::warm_up);
    const bool has_logprobs = std::ranges::all_of(warm_ups, [](const std::vector<const Outcome*>& warm_up) {
        return std::ranges::count(warm_up, 0, &Outcome::logprobs) == 0;
    });
    if (has_logprobs && steady_share(trials, ComparisonLevel::Logprobs, warm_up_repeats - 1) >= 0.75)
        return ComparisonLevel::Logprobs;
    const double steady = steady_share(trials, ComparisonLevel::Output, 2);
    return steady >= 0.5 || steady_share(trials, ComparisonLevel::Opening, 2) <= steady
               ? ComparisonLevel::Output
               : ComparisonLevel::Opening;
}

std::optional<Experiment> cache_under_load(const TrialSetting& setting) {
    const auto& [trials, level, backends] = setting;
    SignCount count{trials.sizes().rounds};
    if (!trials.shortfall(arms::warm_loaded, count.planned).empty()) return std::nullopt;
    Experiment experiment{CauseKind::PromptCache, trials.route()};
    Arm cold{cold_under_load}, warm{"cached prompt, under load"};
    Changes changes;
    for (const auto& [round, trial] : trials.rounds(arms::warm_loaded)) {
        const std::array sends{trials.reply(arms::cold_loaded, round), trials.reply(arms::warm_alone, round),
                               trials.reply(arms::warm_loaded, round)};
        if (std::ranges::count(sends, nullptr) > 0 || sends[0]->attempts > 1 ||
            !was_under_load(trials, arms::cold_background, round, *sends[0]) ||
            !was_under_load(trials, arms::warm_background, round, *sends[2]) ||
            !backends.are_alike(trial.case_index, *sends[0], *sends[1]) ||
            !backends.are_alike(trial.case_index, *sends[1], *sends[2]))
            continue;
        const std::string alone = trials.key(*sends[1], level);
        const bool cold_flips = trials.key(*sends[0], level) != alone,
                   warm_flips = trials.key(*sends[2], level) != alone;
        count.add(warm_flips, cold_flips);
        cold.changed += int{cold_flips};
        warm.changed += int{warm_flips};
        if (warm_flips && !cold_flips)
            changes.add(trials, trial.case_index, {"alone", "under load"}, *sends[1], *sends[2],
                        experiment.detail);
    }
    cold.total = warm.total = count.usable;
    experiment.detail.counted = "replies unlike that to the same prompt alone";
    experiment.detail.arms = {cold, warm};
    experiment.summary = fmt::format(
        "The prompt cache goes wrong only under load. There, the reply to a cached prompt changed in {} of "
        "{} rounds, and the reply to a new one in {}",
        warm.changed, count.usable, cold.changed);
    count.conclude(experiment, 0.02);  // it runs only where load already seems to matter
    // If load also changes new prompts, turning the cache off would not cure it.
    return experiment.result == Experiment::Result::Shown && 2 * count.losses <= count.wins
               ? std::optional(experiment)
               : std::nullopt;
}

Experiment judge_batch_load(const TrialSetting& setting) {
    const auto& [trials, level, backends] = setting;
    if (cache_under_load(setting))
        return {CauseKind::BatchLoad, trials.route(), Experiment::Result::NotShown,
                "Load changes only the replies to cached prompts, so the cause is the prompt cache."};
    Experiment experiment{CauseKind::BatchLoad, trials.route()};
    SignCount count{trials.sizes().rounds};
    experiment.summary = trials.sizes().background == 0
                             ? "No background load was allowed."
                             : std::max(trials.shortfall(arms::alone, count.planned),
                                        trials.shortfall(arms::loaded, count.planned));
    if (!experiment.summary.empty()) return experiment;
    const RepliesByCase warm_ups = replies_in(trials, arms::warm_up);
    Arm alone{"alone"};
    Arm loaded{"under load"};
    int cut_short = 0;
    Changes changes;
    for (const auto& [round, trial] : trials.rounds(arms::alone)) {
        const Outcome* usual = usual_reply(trials, warm_ups[trial.case_index], level).reply;
        const Outcome* lone = trials.reply(arms::alone, round);
        const Outcome* amid = trials.reply(arms::loaded, round);
        if (usual == nullptr || lone == nullptr || amid == nullptr || !was_controlled(trials, round, *amid))
            continue;
        if (lone->cached_tokens != amid->cached_tokens || !backends.are_alike(trial.case_index, *lone, *amid))
            continue;
        const bool unloaded_flips = trials.key(*lone, level) != trials.key(*usual, level);
        const bool amid_flips = trials.key(*amid, level) != trials.key(*usual, level);
        count.add(amid_flips, unloaded_flips);
        alone.changed += int{unloaded_flips};
        loaded.changed += int{amid_flips};
        if (!amid_flips || unloaded_flips) continue;
        changes.add(trials, trial.case_index, {alone.name, loaded.name}, *lone, *amid, experiment.detail);
        cut_short += int{is_cut_short(trials.replies().run(), *amid, *lone)};
    }
    alone.total = loaded.total = count.usable;
    experiment.detail.counted = "replies unlike their case's usual one";
    experiment.detail.arms = {alone, loaded};
    experiment.summary =
        fmt::format("Beside {} other requests the reply changed in {} of {} rounds, and alone in {}",
                    trials.sizes().background, loaded.changed, count.usable, alone.changed);
    count.conclude(experiment);
    if (experiment.result == Experiment::Result::NotTested) return experiment;
    if (experiment.result == Experiment::Result::NotShown && 4 * alone.changed > 3 * count.usable) {
        return {
            CauseKind::BatchLoad, trials.route(), Experiment::Result::NotTested,
            "Replies without load hardly ever match those of the warm-up, which would hide any such effect."};
    }
    if (experiment.result == Experiment::Result::Shown && 2 * cut_short > count.wins) {
        experiment.result = Experiment::Result::NotShown;
        experiment.summary = fmt::format(
            "Under load, {} of {} replies were cut short, so the server or a gateway sheds load that way.",
            cut_short, count.usable);
        experiment.detail.attributes = {"load"};
        return experiment;
    }
    experiment.summary += changes.sentence(level);
    if (experiment.result == Experiment::Result::Shown && alone.changed > 0)
        experiment.summary += " Load of ours does not explain the lone changes.";
    return experiment;
}

std::vector<int> cases_differing_alone(const Replies& replies, int first, int second) {
    const RepliesByCase ours = replies_in(RouteTrials(replies, first), arms::compared);
    const RepliesByCase theirs = replies_in(RouteTrials(replies, second), arms::compared);
    const auto sole_form = [&](const std::vector<const Outcome*>& lone) {
        std::vector<int> forms;
        forms.reserve(lone.size());
        for (const Outcome* reply : lone)
            forms.push_back(replies.form_of(*reply, replies.eval().compared_level()));
        return forms.size() > 2 && tally(forms).size() == 1 ? forms[0] : Replies::missing;
    };
    std::vector<int> cases;
    for (int index = 0; index < replies.cases(); ++index) {
        const std::array forms{sole_form(ours[index]), sole_form(theirs[index])};
        if (forms[0] != forms[1] && std::ranges::count(forms, Replies::missing) == 0) cases.push_back(index);
    }
    return cases;
}

}  // namespace isoprobe
