#include "engine/workflows/estimate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/analysis/sequential/sequential_forecast.h"
#include "engine/base/text.h"
#include "engine/probe/consent.h"
#include "engine/providers/protocol.h"
#include "engine/schedule/backlog.h"
#include "engine/store/run.h"
#include "engine/workflows/evaluate.h"

namespace isoprobe {
namespace {

Spending spending_on_prompt(const Route& route, const std::vector<Message>& messages,
                            const Sampling& sampling, double times) {
    const TokenGuess tokens = guess_tokens(route, messages, sampling);
    const std::optional<Price> price = price_of(route);
    Spending spending{std::llround(times), times * tokens.prompt, std::nullopt, std::nullopt, std::nullopt};
    if (tokens.most_reply) spending.most_reply_tokens = times * *tokens.most_reply;
    if (!price) return spending;
    spending.prompt_cost = price->of(spending.prompt_tokens, 0, 0, 0);
    if (tokens.most_reply || price->output == 0)
        spending.most_cost = price->at_most(spending.prompt_tokens, spending.most_reply_tokens.value_or(0));
    return spending;
}

/// By eval and route.
using ExpectedRequests = std::map<std::pair<int, int>, int>;

ExpectedRequests expect_sequential(const Suite& suite, const ProbeOptions& options,
                                   std::vector<std::string>& notes) {
    require_sequential(suite, options);
    ExpectedRequests expected;
    for (const SequentialForecast& each : forecast_sequential(suite, options.include_fallbacks)) {
        expected[{each.eval, each.route}] = each.requests;
        if (!each.why_unfit.empty())
            notes.push_back("the run cannot pass: " + suite.routes[each.route].name + " " + each.why_unfit);
    }
    notes.emplace_back(
        "these are the requests that a whole sequential run takes on average if nothing changed. A burst "
        "adds some");
    return expected;
}

RouteEstimate estimate_route(const Suite& suite, int index, const ProbeOptions& options, ResumedRun* earlier,
                             ExpectedRequests& sequential) {
    const Route& route = suite.routes[index];
    RouteEstimate found{route.name};
    const bool is_part = earlier != nullptr || options.shard;
    for (int number = 0; number < std::ssize(suite.evals); ++number) {
        const Eval& eval = suite.evals[number];
        const Sampling sampling = eval.sampling_for(route);
        for (std::string& note : sending_notes(route, sampling)) {
            if (std::ranges::count(found.notes, note) == 0) found.notes.push_back(std::move(note));
        }
        if (options.sequential_pause) {
            found.spending += spending_on(route, eval, sequential[{number, index}]);
        } else if (!is_part) {
            found.spending += spending_on(route, eval, std::ssize(eval.cases) * eval.rollouts);
        }
    }
    if (options.sequential_pause) return found;
    Backlog backlog(suite, index, options, earlier);
    for (std::optional<Request> ask; is_part && (ask = backlog.next());) {
        const Eval& eval = suite.evals[ask->slot.eval];
        found.spending += eval.app ? spending_on(route, eval, 1)
                                   : spending_on_prompt(route, ask->messages, ask->sampling, 1);
    }
    if (!options.send_canaries) return found;
    for (const Request& ask : backlog.canaries()) {
        found.spending += spending_on_prompt(route, ask.messages, ask.sampling, 1);
        ++found.canaries;
    }
    return found;
}

}  // namespace

Spending& Spending::operator+=(const Spending& other) {
    const auto add = [](std::optional<double>& sum, const std::optional<double>& term) {
        sum = sum && term ? std::optional(*sum + *term) : std::nullopt;
    };
    requests += other.requests;
    prompt_tokens += other.prompt_tokens;
    add(most_reply_tokens, other.most_reply_tokens);
    add(prompt_cost, other.prompt_cost);
    add(most_cost, other.most_cost);
    return *this;
}

Spending spending_on(const Route& route, const Eval& eval, std::int64_t requests) {
    if (eval.app) return {requests, 0, std::nullopt, std::nullopt, std::nullopt};
    const Sampling sampling = eval.sampling_for(route);
    Spending spending;
    for (const Case& each : eval.cases)
        spending +=
            spending_on_prompt(route, each.messages, sampling, double(requests) / double(eval.cases.size()));
    spending.requests = requests;
    return spending;
}

Estimate estimate(const Suite& suite, ProbeOptions options) {
    require_holdable(suite);
    if (options.shard) require_divisible(suite, *options.shard);
    const std::shared_ptr<ResumedRun> earlier = open_resumed_run(suite, options);
    Estimate found{.notes = actions_needing_consent(suite, options)};
    ExpectedRequests sequential;
    if (options.sequential_pause) sequential = expect_sequential(suite, options, found.notes);
    for (int index = 0; index < std::ssize(suite.routes); ++index) {
        if (suite.routes[index].fallback && !options.include_fallbacks) continue;
        found.total +=
            found.routes.emplace_back(estimate_route(suite, index, options, earlier.get(), sequential))
                .spending;
    }
    for (const Eval& eval : suite.evals) {
        if (eval.app)
            found.notes.push_back(
                fmt::format("each episode of {} counts as one request here, but makes up to {}, of a size "
                            "that only the app knows. --max-cost and --max-requests count them all",
                            in_quotes(eval.name), counted(eval.app->max_turns, "call")));
        if (!eval.meaning.judge.empty())
            found.notes.push_back(
                fmt::format("the judge of meaning in {} is not counted: it gets about one request for each "
                            "distinct reply",
                            in_quotes(eval.name)));
        if (!eval.scorer.judge.empty())
            found.notes.push_back(
                fmt::format("the judge of {} is not counted: it gets {} for each distinct output",
                            in_quotes(eval.name), counted(eval.scorer.repeats, "request")));
    }
    return found;
}

}  // namespace isoprobe
