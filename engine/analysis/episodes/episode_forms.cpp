#include "engine/analysis/episodes/episode_forms.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/json.h"
#include "engine/base/random.h"
#include "engine/scoring/answer.h"
#include "engine/scoring/flaw.h"

namespace isoprobe {
namespace {

std::string actions_of_reply(const Run& run, const Outcome& reply) {
    if (reply.tool_calls == 0) return "";
    const auto kept = run.redacted_actions.find(reply.tool_calls);
    return kept != run.redacted_actions.end() ? kept->second : actions_in(run.texts[reply.tool_calls]);
}

/// Conversations that ran side by side have no order among them, so theirs go by their content.
std::string actions_of_turns(const Run& run, std::span<const Turn> turns) {
    std::string lines;
    std::map<std::uint64_t, std::string> side_by_side;
    const auto add_side_by_side = [&] {
        std::multiset<std::string> sorted;
        for (auto& [conversation, actions] : side_by_side) sorted.insert(std::move(actions));
        for (const std::string& actions : sorted) lines += actions;
        side_by_side.clear();
    };
    for (const Turn& turn : turns) {
        if (!turn.is_parallel) add_side_by_side();
        (turn.is_parallel ? side_by_side[turn.conversation] : lines) += actions_of_reply(run, turn.outcome);
    }
    add_side_by_side();
    return lines;
}

/// Of an episode that the app did not bring to an end; else empty.
std::string failure_mark(const Run& run, const Outcome& episode) {
    const std::string& reason = run.texts[episode.finish_reason];
    return flaw_of("", reason) == Flaw::AppFailed ? "[" + reason + "]" : "";
}

/// A sum, since another run may have its parallel calls in another order.
std::uint64_t digest_of_turns(std::span<const Turn> turns) {
    std::uint64_t sum = 0;
    std::map<std::uint64_t, int> times_asked;
    for (const Turn& turn : turns) {
        const int repeat = turn.is_parallel ? 0 : times_asked[turn.request]++;
        sum += Random(Random(turn.request + repeat).next() ^ turn.reply).next();
    }
    return sum;
}

}  // namespace

std::string actions_form(const Run& run, const Outcome& outcome) {
    return actions_form(outcome.episode == 0
                            ? actions_of_reply(run, outcome)
                            : actions_of_turns(run, run.turns_of(outcome)) + failure_mark(run, outcome));
}

std::string actions_form(std::string_view lines) {
    return lines.empty() ? "[no tool calls]" : std::string(trim(lines));
}

std::string bytes_form_of_episode(const Run& run, const Outcome& episode, const std::string& answer) {
    const std::span<const Turn> turns = run.turns_of(episode);
    return fmt::format("{}{}{}\n[{}, digest {:016x}]", actions_of_turns(run, turns), answer,
                       failure_mark(run, episode), counted(std::ssize(turns), "turn"),
                       digest_of_turns(turns));
}

bool calls_a_tool(const Run& run, const Outcome& outcome) {
    return outcome.tool_calls != 0 || std::ranges::any_of(run.turns_of(outcome), [](const Turn& turn) {
               return turn.outcome.tool_calls != 0;
           });
}

std::string reply_in_words(const Run& run, const Outcome& reply) {
    std::string words = run.texts[reply.text];
    if (reply.tool_calls == 0) return words;
    const std::string& calls = run.texts[reply.tool_calls];
    const Json list = try_parse_json(calls).value_or(Json());
    if (!list.is_array()) return words + calls;  // a placeholder
    for (const Json& call : list)
        words += (words.empty() ? "" : "\n") + as_text(member(call, "name")) + "(" +
                 as_text(member(call, "arguments")) + ")";
    return words;
}

}  // namespace isoprobe
