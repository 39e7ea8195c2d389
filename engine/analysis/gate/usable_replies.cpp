#include "engine/analysis/gate/usable_replies.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/episodes/episode_forms.h"
#include "engine/analysis/episodes/episode_summary.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// The first of a case's replies, if all report the same cached tokens and that is most of the prompt.
const Outcome* steadily_cached(std::span<const Outcome> outcomes) {
    const Outcome* first = nullptr;
    for (const Outcome& outcome : outcomes) {
        if (!outcome.ok()) continue;
        if (first == nullptr) first = &outcome;
        if (outcome.prompt_tokens <= 0 || outcome.cached_tokens < 0.9 * outcome.prompt_tokens ||
            outcome.cached_tokens != first->cached_tokens)
            return nullptr;
    }
    return first;
}

/// A shared prefix is cached for a new case too, so a case is warm only if its own text was cached.
void count_warm_cases(const Replies& replies, int route, RepeatEvidence& evidence) {
    constexpr int cache_block = 16;  // tokens; an engine computes the last, unfinished block again
    std::vector<const Outcome*> cached;
    for (int index = 0; index < replies.cases(); ++index) {
        if (const Outcome* outcome = steadily_cached(replies.outcomes(route, index)))
            cached.push_back(outcome);
    }
    if (cached.empty()) return;
    const int shared_prefix = std::ranges::min(cached, {}, &Outcome::cached_tokens)->cached_tokens;
    evidence.warm_cases = static_cast<int>(std::ranges::count_if(cached, [&](const Outcome* each) {
        return each->cached_tokens > shared_prefix ||
               each->prompt_tokens - each->cached_tokens <= cache_block;
    }));
    evidence.prefix_cached_cases = static_cast<int>(cached.size()) - evidence.warm_cases;
}

std::string why_unusable(const std::map<Flaw, int>& flaws, int replayed) {
    std::vector<std::string> kinds;
    for (const auto& [flaw, count] : flaws) {
        constexpr std::array words{
            "", "empty", "refused", "filtered", "malformed", "cut off by max_tokens", "failed in the app"};
        kinds.push_back(fmt::format("{} {}", count, words.at(static_cast<std::size_t>(flaw))));
    }
    if (replayed > 0) kinds.push_back(fmt::format("{} replayed by a cache", replayed));
    return kinds.empty() ? "" : " (of its replies, " + list_in_words(kinds) + ")";
}

/// Sampled replies that never vary come from a cache, a dropped parameter or luck, and none of those lasts.
std::string doubt_about_sampling(const Sampling& sent, const Route& route) {
    if (!may_be_sampled(sent, route) || sent.number("seed") >= 0) return "";
    if (asks_greedy(sent)) return "has a model on which temperature has no effect, and no seed";
    const Metric temperature = sent.number("temperature");
    return temperature ? fmt::format("samples at temperature {} with no seed", *temperature)
                       : "is sent no temperature and no seed, so it may sample";
}

/// Cases on which the app called the model in at most one episode in three, or in just one.
int seldom_asked_cases(const Run& run, const Grid& grid) {
    int cases = 0;
    for (int index = 0; index < grid.cases; ++index) {
        const auto episodes = std::ranges::count_if(grid.of_case(index), &Outcome::ok);
        const auto calling = std::ranges::count_if(grid.of_case(index), [&](const Outcome& each) {
            return each.ok() && (!run.turns_of(each).empty() || flaw_of(run, each) == Flaw::AppFailed);
        });
        cases += int{calling > 0 && (3 * calling <= episodes || (calling == 1 && episodes > 1))};
    }
    return cases;
}

}  // namespace

Flaw flaw_of(const Run& run, const Outcome& outcome) {
    return flaw_of(scored_text(run.texts[outcome.text], run.texts[outcome.tool_calls]),
                   run.texts[outcome.finish_reason]);
}

bool has_answer(const Run& run, const Outcome& outcome) {
    if (!outcome.has_output()) return false;
    const Flaw flaw = flaw_of(run, outcome);
    return flaw == Flaw::None || flaw == Flaw::CutOff;
}

bool is_unanswered(const Run& run, std::span<const Outcome> outcomes) {
    return run.design.knows_requests() && std::ranges::none_of(outcomes, &Outcome::ok) &&
           std::ranges::count_if(outcomes, [](const Outcome& each) { return each.attempts > 0; }) >= 2;
}

std::string why_vacuous(const Run& run, int eval, int route) {
    const Grid& grid = run.grids[eval][route];
    const auto none = [&](auto has) {
        return std::ranges::any_of(grid.cells, &Outcome::ok) &&
               std::ranges::none_of(grid.cells, [&](const Outcome& each) { return each.ok() && has(each); });
    };
    const bool ran_an_app = run.suite->evals[eval].app && run.design.knows_requests();
    if (ran_an_app && none([&](const Outcome& each) { return !run.turns_of(each).empty(); }))
        return "got no call from the app, which must take its address from OPENAI_BASE_URL or "
               "ANTHROPIC_BASE_URL";
    if (const int cases = ran_an_app ? seldom_asked_cases(run, grid) : 0; 10 * cases > grid.cases)
        return "was called in few of the episodes of " + counted(cases, "case") +
               ", as by an app that caches its answers";
    if (run.suite->evals[eval].level == Level::Actions &&
        none([&](const Outcome& each) { return calls_a_tool(run, each); }))
        return "called no tool, so level actions has nothing to compare";
    return "";
}

RepeatEvidence weigh_evidence(const Replies& replies, const RouteResult& route) {
    RepeatEvidence evidence{replies.rollouts()};
    std::map<Flaw, int> flaws;
    int thin_cases = 0;
    for (int index = 0; index < replies.cases(); ++index) {
        const std::span<const Outcome> outcomes = replies.outcomes(route.route, index);
        for (const Outcome& outcome : outcomes) {
            if (outcome.has_output()) ++flaws[flaw_of(replies.run(), outcome)];
        }
        const int usable = std::exchange(flaws[Flaw::None], 0);
        evidence.fewest_usable = std::min(evidence.fewest_usable, usable);
        thin_cases += int{usable < 2};
    }
    flaws.erase(Flaw::None);
    count_warm_cases(replies, route.route, evidence);
    evidence.vacuity = why_vacuous(replies.run(), replies.eval_index(), route.route);
    if (!evidence.vacuity.empty()) {
        evidence.doubt = evidence.vacuity;
    } else if (thin_cases > 0) {
        evidence.doubt = fmt::format("has {} with under two usable replies{}", counted(thin_cases, "case"),
                                     why_unusable(flaws, route.cached));
    } else if (evidence.warm_cases * 10.0 > replies.cases() * 9.0) {
        evidence.doubt = fmt::format(
            "met only hits in its server's prompt cache on {} of {} cases, which says nothing about cold "
            "prompts (restart the server, or let its cache expire)",
            evidence.warm_cases, replies.cases());
    } else if (replies.run().design.knows_requests()) {
        evidence.doubt =
            doubt_about_sampling(sampling_sent(replies, route.route), replies.suite().routes[route.route]);
    }
    return evidence;
}

}  // namespace isoprobe
