#include "engine/analysis/sequential/sequential_replay.h"

#include "engine/analysis/sequential/sequential_gate.h"
#include "engine/analysis/sequential/watched_route.h"

namespace isoprobe {
namespace {

/// The nth time that the gate names a case, it gets the reply of that case's nth rollout.
class GateReplay {
public:
    GateReplay(const UsualReplies& usual, const WatchedRoute& watched, std::uint64_t seed)
        : usual_(usual),
          watched_(watched),
          gate_(watched.plan, seed),
          asked_(usual.replies().cases()),
          marks_(usual.replies().cases()) {}

    SequentialStanding run() {
        while (!gate_.is_over() && take_round()) {
        }
        standing_.finding = gate_.finding();
        if (standing_.finding.outcome == SequentialFinding::Outcome::Passed) {
            standing_.finding.why_undecided = watched_.gate_in_doubt();
            if (!standing_.finding.why_undecided.empty())
                standing_.finding.outcome = SequentialFinding::Outcome::Undecided;
        }
        standing_.is_over = gate_.is_over();
        standing_.requests = gate_.requests();
        standing_.requests_left = gate_.requests_left();
        return standing_;
    }

private:
    /// False if a reply of the round is missing.
    bool take_round() {
        const std::int64_t round_before_ended_us = last_reply_us_;
        const std::vector<int> round = gate_.round();
        std::vector<bool> hits;
        bool has_begun = false;
        for (const int index : round) {
            const int rollout = asked_[index]++;
            const std::span<const Outcome> outcomes = usual_.replies().outcomes(watched_.route, index);
            const Outcome outcome = rollout < std::ssize(outcomes) ? outcomes[rollout] : Outcome();
            has_begun = has_begun || outcome.attempts > 0;
            last_reply_us_ = std::max(last_reply_us_, outcome.started_us + outcome.duration_us);
            if (!outcome.ok()) {
                standing_.unanswered.push_back({index, rollout, outcome.attempts});
                continue;
            }
            if (marks_[index].empty()) marks_[index] = watched_.marks(index);
            if (marks_[index][rollout] != mark::unknown) hits.push_back(marks_[index][rollout] == mark::hit);
        }
        if (hits.size() < round.size()) {
            if (gate_.follows_pause() && !has_begun) standing_.pause_began_us = round_before_ended_us;
            return false;
        }
        gate_.take(hits);
        return true;
    }

    const UsualReplies& usual_;
    const WatchedRoute& watched_;
    SequentialGate gate_;
    std::vector<int> asked_;          // by case
    std::vector<std::string> marks_;  // the same
    std::int64_t last_reply_us_ = 0;
    SequentialStanding standing_;
};

}  // namespace

std::vector<SequentialStanding> replay_sequential(const Run& run, std::uint64_t seed) {
    std::vector<SequentialStanding> standings;
    for (int eval = 0; eval < std::ssize(run.grids); ++eval) {
        const Replies replies(run, eval);
        const UsualReplies usual(replies);
        for (const int route : routes_gated_in_sequence(run, eval)) {
            const WatchedRoute watched(usual, route);
            SequentialStanding& standing = standings.emplace_back(
                watched.why_unfit.empty() ? GateReplay(usual, watched, seed).run()
                                          : SequentialStanding{{.why_undecided = watched.why_unfit}, true});
            standing.finding.eval = eval;
            standing.finding.route = route;
            standing.finding.fields_left_out = watched.fields_left_out;
        }
    }
    return standings;
}

}  // namespace isoprobe
