#include "engine/store/replays.h"

#include <algorithm>

namespace isoprobe {
namespace {

void mark_replays_in(Grid& grid, const std::vector<Case>& cases) {
    std::vector<std::pair<std::uint64_t, Outcome*>> by_id;
    for (Outcome& outcome : grid.cells) {
        outcome.replayed = false;
        if (outcome.ok() && outcome.reply_id != 0) by_id.emplace_back(outcome.reply_id, &outcome);
    }
    std::ranges::sort(by_id);
    const auto case_of = [&](const Outcome* each) -> const Case& {
        return cases[(each - grid.cells.data()) / grid.rollouts];
    };
    std::vector<Outcome*> replays;
    std::size_t strays = 0;  // an id that came with another prompt or output before
    for (std::size_t at = 1, first = 0; at < by_id.size(); ++at) {
        const Outcome* original = by_id[first].second;
        Outcome* reply = by_id[at].second;
        if (by_id[at].first != by_id[first].first) {
            first = at;
        } else if (reply->text != original->text || reply->tool_calls != original->tool_calls ||
                   case_of(reply).messages != case_of(original).messages) {
            ++strays;
        } else if (&case_of(reply) == &case_of(by_id[at - 1].second)) {
            replays.push_back(reply);
        }
    }
    // Some servers send one id always, or draw from a small pool as Ollama does. Their ids also recur where
    // no cache could be the reason, and one pair of equal ids among many replies is chance.
    const bool by_chance = replays.size() == 1 && by_id.size() > 4;
    if (by_chance || replays.size() <= 4 * strays) return;
    for (Outcome* replay : replays) replay->replayed = true;
}

}  // namespace

void mark_replays(Run& run) {
    for (std::size_t eval = 0; eval < run.grids.size(); ++eval) {
        for (Grid& grid : run.grids[eval]) mark_replays_in(grid, run.suite->evals[eval].cases);
    }
}

}  // namespace isoprobe
