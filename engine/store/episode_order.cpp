#include "engine/store/episode_order.h"

#include <algorithm>
#include <tuple>

namespace isoprobe {
namespace {

/// The orders that the episodes of a case have taken so far, as a tree. Node 0 is the root.
class KnownOrders {
public:
    /// Follows the tree for as long as the episode has a call that fits, and else keeps its own order.
    void align(std::vector<Turn>& turns) {
        int node = 0;
        bool is_new_branch = false;
        for (auto place = turns.begin(); place != turns.end(); ++place) {
            const auto next = is_new_branch ? place : best_next(node, place, turns.end());
            if (next != place) parallel.insert({next->conversation, place->conversation});
            std::rotate(place, next, next + 1);
            const auto number = static_cast<int>(children_.size()) + 1;
            first_with_request_.try_emplace({node, place->request}, number);
            const auto [child, is_new] = children_.try_emplace({node, place->request, place->reply}, number);
            is_new_branch = is_new;
            node = child->second;
        }
    }

    std::set<std::uint64_t> parallel;  // conversations

private:
    using Place = std::vector<Turn>::iterator;

    /// The oldest branch wins, so that episodes with the same calls end at the same node.
    Place best_next(int node, Place first, Place end) const {
        constexpr int none = 1 << 30;
        auto best = first;
        std::pair best_rank(none, none);
        std::set<std::uint64_t> passed;
        for (auto turn = first; turn != end; ++turn) {
            const auto asked = first_with_request_.find({node, turn->request});
            // An app that asks the same again has read the first reply, unless the calls ran side by side.
            if (asked == first_with_request_.end() ||
                (!passed.insert(turn->request).second && !turn->is_parallel))
                continue;
            const auto same = children_.find({node, turn->request, turn->reply});
            const std::pair rank(asked->second, same == children_.end() ? none : same->second);
            if (rank < best_rank) std::tie(best, best_rank) = std::pair(turn, rank);
            if (rank.second == node + 1) break;  // no branch is older
        }
        return best;
    }

    std::map<std::tuple<int, std::uint64_t, std::uint64_t>, int> children_;
    std::map<std::pair<int, std::uint64_t>, int> first_with_request_;
};

void align_turns(Run& run, const std::vector<Outcome*>& outcomes) {
    KnownOrders orders;
    for (const Outcome* outcome : outcomes) {
        std::vector<Turn>& turns = run.episodes[outcome->episode].turns;
        std::ranges::sort(turns, {}, &Turn::call);
        for (const Turn& turn : turns) {
            if (turn.is_parallel) orders.parallel.insert(turn.conversation);
        }
    }
    // Calls that never overlapped have the order that the app chose. A log does not say whether they did.
    if (orders.parallel.empty() && run.design.knows_requests()) return;
    for (const Outcome* outcome : outcomes) orders.align(run.episodes[outcome->episode].turns);
    for (const Outcome* outcome : outcomes) {
        for (Turn& turn : run.episodes[outcome->episode].turns)
            turn.is_parallel = orders.parallel.contains(turn.conversation);
    }
}

/// The same turn is taken for all. A longer episode meets more backends, so any other choice would tie
/// backends to outcomes by itself.
void report_deciding_turn(const Run& run, const std::vector<Outcome*>& outcomes) {
    const std::span<const Turn> first = run.turns_of(*outcomes[0]);
    std::size_t deciding = first.size();
    bool begin_alike = true;
    for (const Outcome* outcome : outcomes) {
        const std::span<const Turn> turns = run.turns_of(*outcome);
        const auto [ours, theirs] = std::ranges::mismatch(first, turns, {}, &Turn::reply, &Turn::reply);
        if (theirs != turns.end() && ours != first.end())
            deciding = std::min<std::size_t>(deciding, ours - first.begin());
        begin_alike = begin_alike && turns[0].request == first[0].request;
    }
    if (deciding == first.size()) deciding = 0;
    for (Outcome* outcome : outcomes) {
        const std::span<const Turn> turns = run.turns_of(*outcome);
        outcome->served = turns[std::min(deciding, turns.size() - 1)].outcome.served;
        // Only the counts of equal requests can be compared.
        outcome->prompt_tokens = begin_alike ? turns[0].outcome.prompt_tokens : -1;
        outcome->cached_tokens = begin_alike ? turns[0].outcome.cached_tokens : -1;
    }
}

std::vector<Outcome*> episodes_with_turns(Run& run, std::size_t eval, int case_index) {
    std::vector<Outcome*> outcomes;
    for (Grid& grid : run.grids[eval]) {
        for (int rollout = 0; rollout < grid.rollouts; ++rollout) {
            Outcome& outcome = grid.cells[grid.index(case_index, rollout)];
            if (outcome.ok() && !run.turns_of(outcome).empty()) outcomes.push_back(&outcome);
        }
    }
    return outcomes;
}

}  // namespace

void align_episodes(Run& run) {
    for (std::size_t eval = 0; eval < run.grids.size(); ++eval) {
        for (int index = 0; run.suite->evals[eval].app && index < run.grids[eval][0].cases; ++index) {
            const std::vector<Outcome*> outcomes = episodes_with_turns(run, eval, index);
            if (outcomes.empty()) continue;
            align_turns(run, outcomes);
            report_deciding_turn(run, outcomes);
        }
    }
}

}  // namespace isoprobe
