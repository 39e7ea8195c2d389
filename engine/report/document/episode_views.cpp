#include "engine/report/document/episode_views.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/episodes/episode_forms.h"
#include "engine/analysis/episodes/fork_request.h"
#include "engine/analysis/gate/usable_replies.h"
#include "engine/analysis/variance/divergence.h"
#include "engine/providers/raw_request.h"
#include "engine/report/document/reply_text.h"
#include "engine/store/episode_requests.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_sibling_rows = 20, most_branch_rows = 500;
constexpr int most_turns_side_by_side = 200;

bool has_app_failed(const Run& run, const Outcome& episode) {
    return flaw_of(run, episode) == Flaw::AppFailed;
}

std::string outcome_word(const Run& run, int eval, const Outcome& episode) {
    const std::string& reason = run.texts[episode.finish_reason];
    if (reason == app_failure::crash) return "crashed";
    if (has_app_failed(run, episode)) return reason == app_failure::timeout ? "timed out" : "over max_turns";
    if (!episode.has_score()) return "";
    return episode.score >= run.suite->evals[eval].threshold ? "right" : "wrong";
}

std::string step_words(const Run& run, const Outcome& episode, int turn) {
    const std::span<const Turn> turns = run.turns_of(episode);
    if (turn < std::ssize(turns)) return reply_in_words(run, turns[turn].outcome);
    return has_app_failed(run, episode) ? run.texts[episode.error] : reply_in_words(run, episode);
}

class BranchWriter {
public:
    BranchWriter(const Run& run, int eval, const std::vector<EpisodeRef>& episodes, Texts texts)
        : run_(run), eval_(eval), episodes_(episodes), shows_texts_(texts == Texts::Shown && !run.redacted) {}

    /// `usual` is the largest of its siblings; null for the root.
    void add(const EpisodeBranch& branch, const EpisodeBranch* usual, int depth) {
        BranchRow row{depth, turns_words(branch), fork_words(branch, usual) + steps_words(branch),
                      std::to_string(branch.episodes.size())};
        describe_episodes(branch, row);
        rows.push_back(std::move(row));
        std::size_t shown = 0;
        for (; shown < std::min(branch.branches.size(), most_sibling_rows) && rows.size() < most_branch_rows;
             ++shown)
            add(branch.branches[shown], branch.branches.data(), depth + 1);
        if (shown < branch.branches.size())
            rows.push_back(
                {.depth = depth + 1,
                 .steps = counted(std::ssize(branch.branches) - shown, "more branch", "more branches"),
                 .tone = tone::muted,
                 .episode = place_of(branch.branches[shown].episodes[0])});
    }

    std::vector<BranchRow> rows;

private:
    std::size_t place_of(const EpisodeRef& episode) const {
        return std::ranges::find(episodes_, episode.outcome, &EpisodeRef::outcome) - episodes_.begin();
    }
    int turns_in(const EpisodeBranch& branch) const {
        return std::min(branch.end, static_cast<int>(run_.turns_of(*branch.episodes[0].outcome).size()));
    }

    std::string turns_words(const EpisodeBranch& branch) const {
        const int last = turns_in(branch) - 1;
        if (last < branch.begin) return branch.end == 0 ? "start" : "end";
        return last == branch.begin ? std::to_string(last) : fmt::format("{}–{}", branch.begin, last);
    }

    static std::string fork_words(const EpisodeBranch& branch, const EpisodeBranch* usual) {
        if (usual == nullptr || usual == &branch) return "";
        if (branch.first_step.request == 0) return "Another ending: ";
        return branch.first_step.request == usual->first_step.request ? "Another reply: "
                                                                      : "Another request: ";
    }

    std::string steps_words(const EpisodeBranch& branch) const {
        constexpr int most_steps = 6;
        if (!shows_texts_) return "[redacted]";
        const Outcome& episode = *branch.episodes[0].outcome;
        std::vector<std::string> steps;
        for (int turn = branch.begin; turn < branch.end && turn < branch.begin + most_steps; ++turn) {
            const bool is_failure = turn == turns_in(branch) && has_app_failed(run_, episode);
            std::string words = is_failure ? app_failure_in_words(run_.texts[episode.error])
                                           : printable(step_words(run_, episode, turn), 100);
            // Most apps print their last reply.
            if (turn < turns_in(branch) || steps.empty() || steps.back() != words)
                steps.push_back(std::move(words));
        }
        return join(steps, " → ") + (branch.end > branch.begin + most_steps ? " → …" : "");
    }

    void describe_episodes(const EpisodeBranch& branch, BranchRow& row) const {
        std::map<std::string, int> outcomes;
        std::map<int, int> routes;
        for (const EpisodeRef& each : branch.episodes) {
            ++outcomes[outcome_word(run_, eval_, *each.outcome)];
            ++routes[each.route];
        }
        outcomes.erase("");
        std::vector<std::string> results, sources;
        results.reserve(outcomes.size());
        sources.reserve(routes.size());
        for (const auto& [word, count] : outcomes) results.push_back(fmt::format("{} {}", count, word));
        for (const auto& [route, count] : routes)
            sources.push_back(fmt::format("{} ×{}", run_.suite->routes[route].name, count));
        row.outcome = join(results);
        if (outcomes.size() == 1) row.tone = outcomes.contains("right") ? tone::good : tone::bad;
        row.meaning = printable(join(sources), 300) + "\n" + row.steps;
        row.episode = place_of(branch.episodes[0]);
    }

    const Run& run_;
    int eval_;
    const std::vector<EpisodeRef>& episodes_;
    bool shows_texts_;
};

/// What the app added since the model last spoke.
std::string new_input_of(const RawRequest& request) {
    std::string text;
    for (const Message& message : conversation_in(request).messages)
        text = message.role == "assistant"
                   ? ""
                   : text + (text.empty() ? "" : "\n") + message.role + ": " + message.content;
    return text;
}

/// Each text into its own side, marked where it first differs from the other.
void write_both(std::array<StyledText, 2>& row, const std::array<std::optional<std::string>, 2>& texts,
                Tone colour) {
    constexpr std::size_t most_bytes = 1200;
    const std::array<std::string, 2> both{texts[0].value_or(""), texts[1].value_or("")};
    const bool differ = texts[0] && texts[1] && both[0] != both[1];
    const Divergence divergence = differ ? first_divergence({both[0]}, {both[1]}) : Divergence();
    for (std::size_t side = 0; side < 2; ++side) {
        if (!texts.at(side)) continue;
        StyledText& text = row.at(side).paragraph(3);
        differ ? write_marked(text, both.at(side), divergence.offset, divergence.pieces.at(side), most_bytes)
               : void(text.write(start_of(both.at(side), most_bytes), {.colour = colour, .monospace = true}));
    }
}

std::string turn_heading(const Fork& fork, int turn) {
    const std::array whose{"They fork here: the requests were equal, and the replies differ.",
                           "They fork here: the app sent different requests.",
                           "They fork here: the app ended differently."};
    return fork.turn == turn ? std::string("  ") + whose.at(static_cast<std::size_t>(fork.of)) : "";
}

}  // namespace

std::vector<BranchRow> branch_rows(const Run& run, int eval, int case_index, Texts texts) {
    const std::vector<EpisodeRef> episodes = episodes_of(run, eval, case_index);
    if (episodes.empty()) return {};
    BranchWriter writer(run, eval, episodes, texts);
    writer.add(episode_tree(run, episodes), nullptr, 0);
    return std::move(writer.rows);
}

std::string episode_title(const Run& run, int eval, const EpisodeRef& episode) {
    const std::string outcome = outcome_word(run, eval, *episode.outcome);
    return fmt::format("{}, rollout {}: {}{}", run.suite->routes[episode.route].name, episode.rollout + 1,
                       counted(std::ssize(run.turns_of(*episode.outcome)), "turn"),
                       outcome.empty() ? "" : ", " + outcome);
}

std::vector<std::array<StyledText, 2>> side_by_side(const Run& run, int eval, int case_index,
                                                    const std::array<EpisodeRef, 2>& episodes) {
    const std::array outcomes{episodes[0].outcome, episodes[1].outcome};
    const std::array requests{EpisodeRequests(run, *outcomes[0]), EpisodeRequests(run, *outcomes[1])};
    Fork fork = fork_between(run, eval, case_index, outcomes, false);
    if (step_of(run, *outcomes[0], fork.turn.value_or(0)) ==
        step_of(run, *outcomes[1], fork.turn.value_or(0)))
        fork.turn.reset();
    const auto longest =
        static_cast<int>(std::max(run.turns_of(*outcomes[0]).size(), run.turns_of(*outcomes[1]).size()));
    const int first = std::max(0, fork.turn.value_or(0) - most_turns_side_by_side / 2);
    std::vector<std::array<StyledText, 2>> rows;
    for (int turn = first; turn <= std::min(longest, first + most_turns_side_by_side); ++turn) {
        std::array<StyledText, 2>& row = rows.emplace_back();
        std::array<std::optional<std::string>, 2> inputs, replies;
        for (std::size_t side = 0; side < 2; ++side) {
            const std::span<const Turn> turns = run.turns_of(*outcomes.at(side));
            if (turn > std::ssize(turns)) continue;
            const bool is_end = turn == std::ssize(turns);
            row.at(side)
                .write(is_end ? "End" : "Turn " + std::to_string(turn), {.bold = true})
                .write(turn_heading(fork, turn), {tone::bad, true});
            replies.at(side) = step_words(run, *outcomes.at(side), turn);
            if (is_end) continue;
            inputs.at(side) = fork.turn == turn && fork.of == Fork::Of::Requests
                                  ? fork.variants.at(side).compared
                                  : new_input_of(requests.at(side).of_call(turns[turn].call));
        }
        write_both(row, inputs, tone::muted);
        write_both(row, replies, tone::ink);
    }
    return rows;
}

}  // namespace isoprobe
