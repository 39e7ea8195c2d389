// Both caches are judged on the same trials: a prompt with a fresh nonce, sent three times in a row.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/statistics/distributions.h"
#include "engine/analysis/variance/divergence.h"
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

/// A gateway that stores the second reply to a prompt also gives A, B, B, wherever the model varies. But then
/// A and B are two equal draws, while a prompt cache makes the cold reply differ in one direction.
class SecondReplyCache {
public:
    explicit SecondReplyCache(const RouteTrials& trials) : trials_(trials) {}

    void add(int case_index, const Outcome& cold, const Outcome& warm) {
        ++trials_won_;
        const bool has_logprobs = cold.logprobs != 0 && warm.logprobs != 0;
        const bool is_reported = warm.cached_tokens > std::max(0, cold.cached_tokens) ||
                                 (warm.prompt_tokens >= 0 && warm.prompt_tokens < cold.prompt_tokens);
        supported_ += int{has_logprobs ? !diverge_by_a_draw(trials_.tokens(cold), trials_.tokens(warm), false)
                                       : is_reported};
        by_pilot_.add(direction_by_pilot(case_index, cold, warm));
        by_pieces_.add(direction_by_pieces(cold, warm));
    }

    /// The direction is reversed where the pilot run's own prompts pushed each other out of the cache.
    bool is_ruled_out() const {
        return 2 * supported_ > trials_won_ ||
               std::min({sign_test(by_pieces_.along, by_pieces_.against),
                         sign_test(by_pilot_.along, by_pilot_.against),
                         sign_test(by_pilot_.against, by_pilot_.along)}) <= 0.01;
    }

private:
    struct Directions {
        int along = 0, against = 0;

        void add(int direction) {
            along += int{direction > 0};
            against += int{direction < 0};
        }
    };

    /// Positive if the warm reply is the commoner of the two among the pilot run's repeats.
    int direction_by_pilot(int case_index, const Outcome& cold, const Outcome& warm) const {
        const Replies& replies = trials_.replies();
        const std::span later = replies.forms(trials_.route(), case_index).subspan(1);
        const auto seen = [&](const Outcome& reply) {
            return std::ranges::count(later, replies.form_of(reply, replies.eval().compared_level()));
        };
        return static_cast<int>(seen(warm) - seen(cold));
    }

    /// Positive if the two differ as a cold and a warm reply did before, and negative if the other way round.
    int direction_by_pieces(const Outcome& cold, const Outcome& warm) {
        const Replies& replies = trials_.replies();
        const Level level = replies.eval().compared_level();
        const auto [cold_piece, warm_piece] =
            first_divergence(replies.variant_of(cold, level), replies.variant_of(warm, level)).pieces;
        const int direction = roles_[warm_piece] - roles_[cold_piece];
        if (roles_[warm_piece] == 0) roles_[warm_piece] = 1;
        if (roles_[cold_piece] == 0) roles_[cold_piece] = -1;
        return direction;
    }

    const RouteTrials& trials_;
    std::map<std::string, int> roles_;  // 1 for what was first seen in a warm reply, -1 in a cold one
    int trials_won_ = 0, supported_ = 0;
    Directions by_pilot_, by_pieces_;
};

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

Experiment judge_prompt_cache(const TrialSetting& setting) {
    const auto& [trials, level, backends] = setting;
    if (std::optional<Experiment> under_load = cache_under_load(setting)) return *under_load;
    SecondReplyCache rival(trials);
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
        if (!cold_differs) continue;
        changes.add(trials, trial.case_index, {"cold", "warm"}, *sends[0], *sends[1], experiment.detail);
        rival.add(trial.case_index, *sends[0], *sends[1]);
    }
    experiment.detail.counted = "replies unlike the other two of their trial";
    experiment.detail.arms = {{"first (cold)", count.usable, count.wins},
                              {"third (warm)", count.usable, count.losses}};
    experiment.summary = fmt::format(
        "Sent three times after a fresh nonce, the cold reply differed from two equal warm ones in {} of {} "
        "trials, and the last from the first two in {}",
        count.wins, count.usable, count.losses);
    count.conclude(experiment);
    if (experiment.result == Experiment::Result::NotTested) return experiment;
    if (experiment.result == Experiment::Result::NotShown && 2 * all_different > count.usable)
        return {CauseKind::PromptCache, trials.route(), Experiment::Result::NotTested, too_noisy};
    if (experiment.result == Experiment::Result::Shown && !rival.is_ruled_out()) {
        experiment.result = Experiment::Result::NotShown;
        experiment.summary +=
            " But the route reported no cache hit, and the cold replies differ in no one direction. A "
            "response cache that stores the second reply of a model that varies would do the same.";
    }
    experiment.summary += changes.sentence(level);
    if (reported_hits > 0)
        experiment.summary += fmt::format(" The route reported a cache hit in {}.", reported_hits);
    return experiment;
}

}  // namespace isoprobe
