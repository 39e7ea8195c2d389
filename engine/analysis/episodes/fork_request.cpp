#include "engine/analysis/episodes/fork_request.h"

#include <algorithm>

#include "engine/analysis/episodes/episode_forms.h"
#include "engine/analysis/redacted.h"
#include "engine/scoring/flaw.h"
#include "engine/store/episode_requests.h"
#include "engine/suite/app_settings.h"

namespace isoprobe {
namespace {

/// What the eval's level compares of a turn's reply.
std::uint64_t compared_reply(const Run& run, int eval, const Turn& turn) {
    return run.suite->evals[eval].level == Level::Actions
               ? std::hash<std::string>()(actions_form(run, turn.outcome))
               : turn.reply;
}

/// The earliest branch that another reply to the same request stands beside; null if there is none.
const EpisodeBranch* first_twin(const Run& run, int eval, const EpisodeBranch& branch) {
    const auto reply_of = [&](const EpisodeBranch& each) {
        return compared_reply(run, eval, run.turns_of(*each.episodes[0].outcome)[each.begin]);
    };
    const EpisodeBranch* first = nullptr;
    for (const EpisodeBranch& child : branch.branches) {
        const bool has_twin =
            child.has_twin && std::ranges::any_of(branch.branches, [&](const EpisodeBranch& other) {
                return other.first_step.request == child.first_step.request &&
                       reply_of(other) != reply_of(child);
            });
        const EpisodeBranch* found = has_twin ? &child : first_twin(run, eval, child);
        if (found != nullptr && (first == nullptr || found->begin < first->begin)) first = found;
    }
    return first;
}

/// Nothing if all their replies are the same, as far as each goes.
std::optional<int> first_other_reply(const Run& run, int eval, const Outcome& one, const Outcome& other) {
    const std::span<const Turn> ours = run.turns_of(one), theirs = run.turns_of(other);
    const auto reply_of = [&](const Turn& turn) { return compared_reply(run, eval, turn); };
    const auto found = std::ranges::mismatch(ours, theirs, {}, reply_of, reply_of);
    return found.in1 == ours.end() || found.in2 == theirs.end()
               ? std::nullopt
               : std::optional<int>(found.in1 - ours.begin());
}

std::string ending_in_words(const Run& run, const Outcome& episode, int turn) {
    if (turn < std::ssize(run.turns_of(episode))) return "[another call]";
    const std::string& reason = run.texts[episode.finish_reason];
    return flaw_of("", reason) == Flaw::AppFailed ? "[" + reason + "]" : reply_in_words(run, episode);
}

std::array<std::string, 2> requests_in_words(const Run& run, int eval,
                                             const std::array<const Outcome*, 2>& episodes, int turn) {
    if (!run.shows_requests) return {std::string(redacted_text), std::string(redacted_text)};
    const ParameterNames overridden = overridden_parameters(*run.suite, run.suite->evals[eval]);
    const auto text_of = [&](const Outcome* episode) {
        return request_text(EpisodeRequests(run, *episode).of_call(run.turns_of(*episode)[turn].call),
                            overridden)
            .text;
    };
    return around_difference(text_of(episodes[0]), text_of(episodes[1]), 120);
}

}  // namespace

std::array<std::string, 2> around_difference(const std::string& first, const std::string& second,
                                             std::size_t context) {
    const std::size_t at = character_start(first, std::ranges::mismatch(first, second).in1 - first.begin());
    const std::size_t line = at == 0 ? 0 : first.rfind('\n', at - 1) + 1;
    const std::string before = end_of(std::string_view(first).substr(line, at - line), context);
    const auto rest = [&](std::string_view text) {
        return start_of(text.substr(at, text.find('\n', at + 1) - at), context);
    };
    return {before + rest(first), before + rest(second)};
}

Fork fork_between(const Run& run, int eval, int case_index, const std::array<const Outcome*, 2>& episodes,
                  bool only_replies) {
    const auto steps_at = [&](int turn) {
        return std::array{step_of(run, *episodes[0], turn), step_of(run, *episodes[1], turn)};
    };
    int turn = 0;
    while (steps_at(turn)[0] == steps_at(turn)[1] && steps_at(turn)[0].request != 0) ++turn;
    const std::optional<int> other_reply =
        only_replies ? first_other_reply(run, eval, *episodes[0], *episodes[1]) : std::nullopt;
    turn = other_reply.value_or(turn);
    const auto [ours, theirs] = steps_at(turn);
    Fork fork{.case_index = case_index, .sources = {"one episode", "a second episode"}, .turn = turn};
    if (ours.request == 0 || theirs.request == 0) {
        fork.of = Fork::Of::Endings;
    } else if (ours.request != theirs.request && !other_reply) {
        fork.of = Fork::Of::Requests;
    }
    const std::array requests = fork.of == Fork::Of::Requests ? requests_in_words(run, eval, episodes, turn)
                                                              : std::array<std::string, 2>();
    for (std::size_t side = 0; side < 2; ++side) {
        Variant& variant = fork.variants.at(side);
        variant.compared =
            fork.of == Fork::Of::Endings ? ending_in_words(run, *episodes.at(side), turn) : requests.at(side);
        if (fork.of == Fork::Of::Replies) {
            const Outcome& reply = run.turns_of(*episodes.at(side))[turn].outcome;
            variant = {.compared = reply_in_words(run, reply), .tokens = run.logprobs[reply.logprobs]};
        }
        variant.text = variant.compared;
    }
    return fork;
}

std::optional<ForkRequest> request_at_fork(const Run& run, int eval, int case_index,
                                           const std::vector<std::string>& routes) {
    std::vector<EpisodeRef> episodes = episodes_of(run, eval, case_index);
    std::erase_if(episodes, [&](const EpisodeRef& each) { return run.turns_of(*each.outcome).empty(); });
    if (episodes.empty()) return std::nullopt;
    std::vector<EpisodeRef> chosen = episodes;
    std::erase_if(chosen, [&](const EpisodeRef& each) {
        return std::ranges::count(routes, run.suite->routes[each.route].name) == 0;
    });
    // A route that repeats itself may still fork from the others.
    const bool forks_by_itself = !chosen.empty() && !episode_tree(run, chosen).branches.empty();
    const EpisodeBranch root = episode_tree(run, forks_by_itself ? chosen : episodes);
    const EpisodeBranch* twin = first_twin(run, eval, root);
    const Outcome& sender = *(twin != nullptr ? twin->episodes : root.episodes)[0].outcome;
    const auto turns = static_cast<int>(run.turns_of(sender).size());
    int turn = twin != nullptr ? twin->begin : turns;
    for (const EpisodeRef& other : twin != nullptr ? std::vector<EpisodeRef>() : root.episodes)
        turn = std::min(turn, first_other_reply(run, eval, sender, *other.outcome).value_or(turns));
    if (turn == turns) turn = root.end < turns ? root.end : 0;
    ForkRequest found{turn};
    const Turn& sent = run.turns_of(sender)[found.turn];
    found.request = EpisodeRequests(run, sender).of_call(sent.call);
    std::ranges::copy_if(episodes, std::back_inserter(found.episodes), [&](const EpisodeRef& each) {
        return step_of(run, *each.outcome, found.turn).request == sent.request;
    });
    if (!root.branches.empty() && !root.has_model_fork())
        found.app_fork =
            fork_between(run, eval, case_index,
                         {root.branches[0].episodes[0].outcome, root.branches[1].episodes[0].outcome}, false);
    return found;
}

}  // namespace isoprobe
