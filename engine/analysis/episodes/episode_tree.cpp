#include "engine/analysis/episodes/episode_tree.h"

#include <algorithm>

#include "engine/scoring/flaw.h"

namespace isoprobe {
namespace {

void grow_branch(const Run& run, EpisodeBranch& branch) {
    const Outcome& first = *branch.episodes[0].outcome;
    const auto steps = static_cast<int>(run.turns_of(first).size()) + 1;
    const auto is_like_first = [&](const EpisodeRef& each) {
        return step_of(run, *each.outcome, branch.end) == step_of(run, first, branch.end);
    };
    while (branch.end < steps && std::ranges::all_of(branch.episodes, is_like_first)) ++branch.end;
    if (branch.end == steps) return;
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t> places;
    std::map<std::uint64_t, int> replies_to;
    for (const EpisodeRef& each : branch.episodes) {
        const EpisodeStep step = step_of(run, *each.outcome, branch.end);
        const auto [place, is_new] = places.try_emplace({step.request, step.reply}, branch.branches.size());
        if (is_new) branch.branches.push_back({.begin = branch.end, .end = branch.end, .first_step = step});
        replies_to[step.request] += int{is_new};
        branch.branches[place->second].episodes.push_back(each);
    }
    std::ranges::stable_sort(branch.branches, std::greater{},
                             [](const EpisodeBranch& each) { return each.episodes.size(); });
    for (EpisodeBranch& child : branch.branches) {
        child.has_twin = child.first_step.request != 0 && replies_to[child.first_step.request] > 1;
        grow_branch(run, child);
    }
}

}  // namespace

std::vector<EpisodeRef> episodes_of(const Run& run, int eval, int case_index) {
    std::vector<EpisodeRef> episodes;
    for (int route = 0; route < std::ssize(run.grids[eval]); ++route) {
        for (int rollout = 0; const Outcome& outcome : run.grids[eval][route].of_case(case_index)) {
            if (outcome.has_output()) episodes.push_back({route, rollout, &outcome});
            ++rollout;
        }
    }
    return episodes;
}

EpisodeStep step_of(const Run& run, const Outcome& episode, int turn) {
    const std::span<const Turn> turns = run.turns_of(episode);
    if (turn < std::ssize(turns)) return {turns[turn].request, turns[turn].reply};
    const bool has_failed = flaw_of("", run.texts[episode.finish_reason]) == Flaw::AppFailed;
    return {0, static_cast<std::uint64_t>(has_failed ? episode.finish_reason : episode.tool_calls) << 32U |
                   static_cast<std::uint32_t>(episode.text)};
}

bool EpisodeBranch::has_model_fork() const {
    return std::ranges::any_of(branches, &EpisodeBranch::has_twin);
}

EpisodeBranch episode_tree(const Run& run, std::vector<EpisodeRef> episodes) {
    EpisodeBranch root{.episodes = std::move(episodes)};
    grow_branch(run, root);
    return root;
}

}  // namespace isoprobe
