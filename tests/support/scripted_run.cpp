#include "tests/support/scripted_run.h"

#include <algorithm>

#include "engine/base/random.h"
#include "engine/scoring/scorer.h"
#include "engine/store/replays.h"

namespace isoprobe::testing {
namespace {

template <class T>
ValueId intern(std::vector<T>& values, const T& value, int first = 0) {
    const auto found = std::find(values.begin() + first, values.end(), value) - values.begin();
    if (found == std::ssize(values)) values.push_back(value);
    return static_cast<ValueId>(found);
}

}  // namespace

Reply said(std::string text, Attributes served) {
    return {.text = std::move(text), .served = std::move(served)};
}

ScriptedRun::ScriptedRun(int routes, int cases, int rollouts) : suite{"f"} {
    for (int route = 0; route < routes; ++route)
        suite.routes.push_back({std::string(1, static_cast<char>('a' + route))});
    suite.evals.push_back({.name = "e",
                           .sampling = {{{"temperature", "0"}}},
                           .expected_column = "label",
                           .scorer = {"equals"},
                           .rollouts = rollouts});
    for (int index = 1; index <= cases; ++index)
        eval().cases.push_back({std::to_string(index), {{"user", std::to_string(index) + "?"}}, "right"});
}

Run ScriptedRun::run(const Script& script) const {
    Run run = blank_run(suite);
    run.state = RunState::Finished;
    const ReplyScorer scorer(suite.evals[0]);
    const bool is_scored = suite.evals[0].is_scored();
    std::int64_t clock = 0;
    Random order(1);
    for (int rollout = 0; rollout < suite.evals[0].rollouts; ++rollout) {
        for (int route = 0; route < std::ssize(suite.routes); ++route) {
            Grid& grid = run.grids[0][route];
            std::vector<std::int64_t> times(grid.cases);
            for (std::int64_t& time : times) time = ++clock;
            order.shuffle(times);  // as a real run orders its requests
            for (int index = 0; index < grid.cases; ++index) {
                Outcome& outcome = grid.cells[grid.index(index, rollout)];
                outcome.attempts = 1;
                outcome.started_us = times[index];
                const std::optional<Reply> reply = script(route, index, rollout);
                if (!reply) continue;
                outcome.status = Status::Ok;
                outcome.text = intern(run.texts, reply->text, 1);  // an empty reply is not an absent one
                outcome.tool_calls = intern(run.texts, reply->tool_calls);
                outcome.finish_reason = intern(run.texts, reply->finish_reason);
                outcome.cached_tokens = reply->cached_tokens.value_or(-1);
                outcome.served = intern(run.attributes, reply->served);
                outcome.logprobs = intern(run.logprobs, reply->logprobs);
                outcome.prompt_tokens = reply->prompt_tokens.value_or(-1);
                outcome.reply_id = reply->id.empty() ? 0 : std::hash<std::string>()(reply->id);
                if (is_scored)
                    outcome.score =
                        scorer(reply->text, suite.evals[0].cases[index], reply->finish_reason).value_or(-1);
            }
        }
    }
    mark_replays(run);
    return run;
}

}  // namespace isoprobe::testing
