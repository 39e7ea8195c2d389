#include "engine/analysis/episodes/episode_changes.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/store/format.h"
#include "engine/store/placeholder.h"

namespace isoprobe {
namespace {

std::vector<std::string> steps_of(std::span<const Turn> turns) {
    constexpr std::size_t most_turns = 30;  // a baseline file is committed
    std::vector<std::string> steps;
    for (const Turn& turn : turns.first(std::min(turns.size(), most_turns))) {
        // Another run may have these in another order.
        if (turn.is_parallel) return steps;
        for (const std::uint64_t digest : {turn.request, turn.reply})
            steps.push_back(fmt::format("{:08x}", digest >> 32U));
    }
    if (turns.size() <= most_turns) steps.emplace_back("end");
    return steps;
}

}  // namespace

std::vector<std::string> shared_steps(const Run& run, int eval, int route, int case_index) {
    std::optional<std::vector<std::string>> shared;
    for (const Outcome& episode : run.grids[eval][route].of_case(case_index)) {
        if (!episode.has_output()) continue;
        const std::vector<std::string> steps = steps_of(run.turns_of(episode));
        if (!shared) shared = steps;
        shared->erase(std::ranges::mismatch(*shared, steps).in1, shared->end());
    }
    return shared.value_or(std::vector<std::string>());
}

std::string shared_steps_key(const Case& each) {
    return "turns of " + short_hash(encode_messages(each.messages));
}

std::optional<EpisodeChange> first_change(const std::vector<std::string>& before,
                                          const std::vector<std::string>& after) {
    const auto [old_step, new_step] = std::ranges::mismatch(before, after);
    const auto step = static_cast<int>(old_step - before.begin());
    if (old_step != before.end() && new_step != after.end())
        return EpisodeChange{step % 2 == 0 ? EpisodeChange::Of::Request : EpisodeChange::Of::Reply, step / 2};
    return step > 0 && before[step - 1] == "end" ? std::optional(EpisodeChange()) : std::nullopt;
}

std::optional<EpisodeChange> usual_change(const Replies& replies, const RouteFacts& baseline, int route,
                                          const std::vector<int>& cases) {
    std::map<EpisodeChange::Of, std::vector<int>> turns;
    for (const int index : cases) {
        const auto kept = baseline.find(shared_steps_key(replies.eval().cases[index]));
        if (kept == baseline.end() || kept->second.empty()) continue;
        std::vector<std::string> before;
        for (const std::string_view step : split(kept->second[0], ' ')) before.emplace_back(step);
        if (const auto change =
                first_change(before, shared_steps(replies.run(), replies.eval_index(), route, index)))
            turns[change->of].push_back(change->turn);
    }
    for (const auto& [of, found] : turns) {
        if (2 * found.size() > cases.size()) return EpisodeChange{of, std::ranges::min(found)};
    }
    return std::nullopt;
}

std::string change_in_words(const EpisodeChange& change) {
    if (change.of == EpisodeChange::Of::Reply)
        return fmt::format("At turn {} an equal request now gets another reply", change.turn);
    if (change.of == EpisodeChange::Of::Nothing)
        return "The app now ends differently after the same requests and replies";
    return change.turn == 0
               ? "The app now sends another first request, which may hide a change in the model"
               : fmt::format("The app now sends another request at turn {}, after the same replies",
                             change.turn);
}

}  // namespace isoprobe
