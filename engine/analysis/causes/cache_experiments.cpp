// Both caches are judged on the same trials: a prompt with a fresh nonce, sent three times in a row.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/analysis/causes/experiments.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

std::string cache_arm(int send) {
    return arms::numbered(arms::cache, send);
}

/// Some servers draw ids from a small pool or from the clock. There, prompts that differ share ids too.
bool ids_tell_prompts_apart(const RouteTrials& trials) {
    std::map<std::uint64_t, int> round_of_id;
    for (int send = 0; send < 3; ++send) {
        for (const auto& [round, trial] : trials.rounds(cache_arm(send))) {
            const std::uint64_t id = trial.outcome.reply_id;
            if (id != 0 && round_of_id.try_emplace(id, round).first->second != round) return false;
        }
    }
    return true;
}

}  // namespace

Experiment judge_response_cache(const RouteTrials& trials) {
    Experiment experiment{CauseKind::ResponseCache, trials.route()};
    SignCount count{trials.sizes().rounds};
    experiment.summary = trials.shortfall(cache_arm(2), count.planned);
    if (!experiment.summary.empty()) return experiment;
    const bool ids_count = ids_tell_prompts_apart(trials);
    Arm fresh{"with a fresh nonce"};
    Arm repeated{"sent again"};
    bool by_header = false;
    for (const auto& [round, trial] : trials.rounds(cache_arm(0))) {
        const Outcome& first = trial.outcome;
        const Outcome* second = trials.sent(cache_arm(1), round);
        if (first.status == Status::Error || second == nullptr || second->status == Status::Error) continue;
        const bool same_id = ids_count && first.reply_id != 0 && first.reply_id == second->reply_id &&
                             first.text == second->text;
        const bool replayed = second->status == Status::Cached || same_id;
        by_header = by_header || second->status == Status::Cached;
        count.add(replayed, first.status == Status::Cached);
        fresh.changed += int{first.status == Status::Cached};
        repeated.changed += int{replayed};
    }
    fresh.total = repeated.total = count.usable;
    experiment.detail = {"replies that were replayed", {fresh, repeated}};
    experiment.summary =
        fmt::format("Of {} requests, {} came back with {} when sent again, and {} with a fresh nonce",
                    count.usable, repeated.changed,
                    by_header ? "a gateway's cache header" : "the id of the first reply", fresh.changed);
    if (repeated.changed + fresh.changed == 0)
        experiment.summary =
            fmt::format("None of {} repeats came back with a cache header or an old id", count.usable);
    count.conclude(experiment);
    return experiment;
}

Experiment judge_prompt_cache(const RouteTrials& trials, ComparisonLevel level, const Backends& backends) {
    Experiment experiment{CauseKind::PromptCache, trials.route()};
    SignCount count{trials.sizes().rounds};
    experiment.summary = trials.shortfall(cache_arm(2), count.planned);
    if (!experiment.summary.empty()) return experiment;
    Changes changes;
    int reported_hits = 0;
    int all_different = 0;
    for (const auto& [round, trial] : trials.rounds(cache_arm(0))) {
        const std::array sends{trials.reply(cache_arm(0), round), trials.reply(cache_arm(1), round),
                               trials.reply(cache_arm(2), round)};
        // An attempt that failed may have warmed the cache all the same.
        if (std::ranges::count(sends, nullptr) > 0 || sends[0]->attempts > 1) continue;
        if (!backends.are_alike(trial.case_index, *sends[0], *sends[1]) ||
            !backends.are_alike(trial.case_index, *sends[1], *sends[2]))
            continue;
        const std::array keys{trials.key(*sends[0], level), trials.key(*sends[1], level),
                              trials.key(*sends[2], level)};
        const bool cold_differs = keys[0] != keys[1] && keys[1] == keys[2];
        count.add(cold_differs, keys[0] == keys[1] && keys[1] != keys[2]);
        all_different += int{std::set(keys.begin(), keys.end()).size() == 3};
        reported_hits += int{sends[1]->cached_tokens > std::max(0, sends[0]->cached_tokens)};
        if (cold_differs)
            changes.add(trials, trial.case_index, {"cold", "warm"}, *sends[0], *sends[1], experiment.detail);
    }
    experiment.detail.counted = "replies unlike the other two of their trial";
    experiment.detail.arms = {{"first (cold)", count.usable, count.wins},
                              {"third (warm)", count.usable, count.losses}};
    experiment.summary = fmt::format(
        "Sent three times after a fresh nonce, the cold reply differed from two equal warm ones in {} of {} "
        "trials, "
        "and the last from the first two in {}",
        count.wins, count.usable, count.losses);
    count.conclude(experiment);
    if (experiment.result == Experiment::Result::NotTested) return experiment;
    if (experiment.result == Experiment::Result::NotShown && 2 * all_different > count.usable)
        return {CauseKind::PromptCache, trials.route(), Experiment::Result::NotTested, too_noisy};
    experiment.summary += changes.sentence(level);
    if (reported_hits > 0)
        experiment.summary += fmt::format(" The route reported a cache hit in {}.", reported_hits);
    return experiment;
}

}  // namespace isoprobe
