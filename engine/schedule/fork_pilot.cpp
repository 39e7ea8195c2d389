#include "engine/schedule/fork_pilot.h"

#include <fmt/format.h>

#include "engine/analysis/episodes/fork_request.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/providers/forwarding.h"
#include "engine/providers/raw_request.h"
#include "engine/schedule/trouble.h"

namespace isoprobe {
namespace {

constexpr int usual_fork_count = 12;

const EvalResult& episodes_in(const Run* earlier, const Analysis& analysis, const Eval& eval) {
    if (earlier == nullptr)
        throw InputError(
            "the eval " + in_quotes(eval.name) +
            " runs an app, and a diagnosis repeats the requests at which its episodes forked. Run "
            "`isoprobe eval` first, and pass that run with --from.");
    for (const EvalResult& result : analysis.evals) {
        const Eval& theirs = earlier->suite->evals[result.eval];
        if (theirs.app && (theirs.name == eval.name || !earlier->design.knows_requests())) return result;
    }
    throw InputError({earlier->path}, "it has no episodes of the eval " + in_quotes(eval.name),
                     "Name a run of that eval, or choose another with --dataset");
}

/// The most fragile first, then any other that forked. If none did, all.
std::vector<int> cases_to_repeat(const Suite& suite, const EvalResult& result,
                                 const std::vector<std::string>& routes) {
    std::vector<int> cases = cases_in_trouble(suite, result, routes).cases;
    const std::set<int> troubled(cases.begin(), cases.end());
    for (const bool only_forked : {true, false}) {
        if (!only_forked && !cases.empty()) break;
        for (int index = 0; index < std::ssize(result.cases); ++index) {
            if (!troubled.contains(index) && (result.cases[index].fork || !only_forked))
                cases.push_back(index);
        }
    }
    return cases;
}

/// Experiments are judged by the eval's sampling, so all its requests must have the same.
auto settings_of(const RawRequest& request, const Eval& eval) {
    Sampling sampling = sampling_in(request).with(eval.sampling);
    return std::tuple(request.api, is_streamed(request), std::move(sampling));
}

}  // namespace

Eval pilot_at_forks(const Eval& eval, const Run* earlier, const Analysis& analysis,
                    const DiagnosisOptions& options, DiagnosisPlan& plan) {
    const EvalResult& result = episodes_in(earlier, analysis, eval);
    Eval pilot{.name = eval.name, .dataset = eval.dataset};
    std::optional<RawRequest> first;
    std::vector<std::string> places;
    for (const int index : cases_to_repeat(*earlier->suite, result, options.routes)) {
        if (std::ssize(pilot.cases) == options.cases.value_or(usual_fork_count)) break;
        const std::optional<ForkRequest> fork = request_at_fork(*earlier, result.eval, index, options.routes);
        if (!fork || (first && settings_of(*first, eval) != settings_of(fork->request, eval))) continue;
        const Case& each = earlier->suite->evals[result.eval].cases[index];
        std::vector<Message> messages = conversation_in(fork->request).messages;
        if (messages.empty()) continue;
        if (!first) first = fork->request;
        pilot.cases.push_back({each.name, std::move(messages), {}, each.row, fork->request});
        places.push_back(fmt::format("turn {} of case {}", fork->turn, printable(each.name, 40)));
    }
    if (!first)
        throw InputError({earlier->path}, "no episode of " + in_quotes(eval.name) + " has a turn to repeat",
                         "Name another run");
    pilot.sampling = sampling_in(*first).with(eval.sampling).with(tools_in(*first));
    for (Route& route : plan.suite.routes) {
        route = route_for(route, *first);
        for (const Case& each : pilot.cases) {
            if (const std::string reason = why_unforwardable(route, each.request.value_or(*first));
                !reason.empty())
                throw InputError("route " + route.name + " cannot be diagnosed: " + reason + ".");
        }
    }
    plan.notes.push_back(fmt::format("{}: the app is not run, and its requests are repeated from {}.",
                                     printable(eval.name), printable(list_in_words(places), 400)));
    return pilot;
}

}  // namespace isoprobe
