#include <fmt/core.h>

#include <algorithm>

#include "engine/analysis/attribute_split.h"
#include "engine/analysis/causes.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// Repeats of one case that share a reply id. Some servers draw ids from a small pool, or send a constant;
/// there ids also recur between cases, and say nothing.
int replies_with_repeated_ids(const Replies& replies, int route) {
    std::map<std::uint64_t, int> case_of_id;
    int repeats = 0;
    for (int index = 0; index < replies.cases(); ++index) {
        for (const Outcome& outcome : replies.outcomes(route, index)) {
            if (outcome.reply_id == 0) continue;
            const auto [entry, is_new] = case_of_id.try_emplace(outcome.reply_id, index);
            if (entry->second != index) return 0;
            repeats += is_new ? 0 : 1;
        }
    }
    return replies.cases() > 1 && repeats >= replies.cases() ? repeats : 0;
}

std::optional<Cause> explain_by_cache(const Replies& replies, const RouteResult& route) {
    std::string evidence;
    if (route.cached > 0) {
        evidence =
            fmt::format("A gateway's headers mark {} as replayed from its cache. They enter no statistic.",
                        counted(route.cached, "reply", "replies"));
    } else if (const int repeats = replies_with_repeated_ids(replies, route.route); repeats > 0) {
        evidence = fmt::format(
            "{} repeat the id of an earlier reply to the same case, as a cache's would. If so, this route's "
            "agreement with itself means nothing.",
            counted(repeats, "reply", "replies"));
    } else {
        return std::nullopt;
    }
    return Cause{CauseKind::ResponseCache,
                 {route.route},
                 evidence,
                 "Turn the gateway's response cache off for this route, and run again."};
}

std::optional<Cause> explain_by_attributes(const Replies& replies, const RouteResult& route) {
    const std::vector<AttributeSplit> splits = find_attribute_splits(replies, route);
    if (splits.empty()) return std::nullopt;
    const std::string& attribute = splits[0].attribute;
    Cause cause{CauseKind::HiddenRouting,
                {route.route},
                fmt::format("Outputs split by the reported {}: {}.", attribute, splits[0].evidence),
                "Pin the provider and region that serve this route, or give it a variance budget."};
    std::vector<std::string> others;
    for (auto split = splits.begin() + 1; split != splits.end(); ++split) others.push_back(split->attribute);
    if (!others.empty())
        cause.evidence +=
            fmt::format(" They also split by {}; this run cannot tell these apart.", list_in_words(others));
    if (attribute == "model") {
        cause.kind = CauseKind::ModelVersion;
        cause.remedy = "Ask for a dated snapshot of the model, not an alias.";
    } else if (attribute == prompt_tokens_attribute) {
        cause.kind = CauseKind::PromptTemplate;
        cause.remedy = "Give every server behind this route the same chat template and system text.";
    }
    return cause;
}

std::optional<Cause> explain_by_sampling(const Replies& replies, const RouteResult& route) {
    const Sampling sampling = replies.eval().sampling_for(replies.suite().routes[route.route]);
    const Figure temperature = sampling.number("temperature");
    const bool asked_greedy = temperature == 0 || sampling.number("top_k") == 1;
    const bool below_top = route.logprobs && route.logprobs->tokens_below_top > 0;
    const bool always_top = route.logprobs && route.logprobs->tokens_checked > 0 && !below_top;
    if (always_top || ((asked_greedy || replies.run().imported) && !below_top)) return std::nullopt;

    std::string evidence =
        "The request sets no temperature, so the server's default applies, and that usually samples.";
    if (temperature) evidence = fmt::format("The request asks for temperature {}.", *temperature);
    if (below_top) {
        evidence += fmt::format(" Its logprobs show that {} of {} chosen tokens were not the likeliest.",
                                route.logprobs->tokens_below_top, route.logprobs->tokens_checked);
    }
    return Cause{
        CauseKind::Sampling,
        {route.route},
        evidence,
        asked_greedy
            ? "Check that no gateway drops the parameter, and that the server adds no penalty of its own."
            : "Set `sampling: {temperature: 0}` if the function should repeat itself."};
}

Cause unexplained_variation(const Replies& replies, const RouteResult& route) {
    std::string evidence =
        fmt::format("It varies on {} of {} cases, and nothing recorded splits the outputs.",
                    route.varying_cases, replies.cases());
    std::string remedy =
        "Set `sampling: {logprobs: true}` to tell sampling from rounding, or give the route a variance "
        "budget.";
    if (replies.run().imported)
        remedy = "Check the sampling parameters that were sent, or give the route a variance budget.";
    if (route.logprobs && route.logprobs->tokens_checked > 0) {
        evidence += " Every chosen token was the likeliest";
        evidence += route.logprobs->cases_moved == 0
                        ? "."
                        : fmt::format(
                              ", but logprobs moved by up to {:.2g} between repeats. Batching or a prompt "
                              "cache can do that; a run alone cannot show which.",
                              route.logprobs->largest_spread);
        remedy = "Use batch-invariant kernels if you host it; otherwise give it a variance budget.";
    }
    return {CauseKind::NotObservable, {route.route}, evidence, remedy};
}

}  // namespace

std::optional<Cause> explain_by_format(const Replies& replies, const std::vector<int>& routes) {
    int differing = 0;
    int same_json = 0;
    int same_answer = 0;
    for (int index = 0; index < replies.cases(); ++index) {
        const auto variants_at = [&](Level level) {
            std::vector<int> forms;
            for (const int route : routes)
                std::ranges::copy(replies.forms(route, index, level), std::back_inserter(forms));
            return tally(forms).size();
        };
        if (variants_at(Level::Bytes) < 2) continue;
        ++differing;
        if (variants_at(Level::ParsedJson) == 1) {
            ++same_json;
        } else if (variants_at(Level::Answer) == 1) {
            ++same_answer;
        }
    }
    if (same_json + same_answer == 0) return std::nullopt;
    const std::string agreeing =
        same_answer == 0 ? "parsed JSON" : (same_json == 0 ? "answer" : "parsed JSON or the answer");
    const std::string level = same_answer == 0 ? "json" : "answer";
    const bool already_loose = replies.eval().level >= level_named(level);
    return Cause{
        CauseKind::FormatOnly, routes,
        fmt::format("On {} of the {} whose bytes differ, the {} is the same.", same_json + same_answer,
                    counted(differing, "case"), agreeing),
        already_loose
            ? "None needed at this level, unless something downstream compares bytes."
            : fmt::format("Set `level: {}` if nothing downstream depends on the exact bytes.", level)};
}

std::vector<Cause> explain_routes(const Replies& replies, const EvalResult& result) {
    std::vector<Cause> causes;
    const auto add = [&](std::optional<Cause> cause) {
        if (cause) causes.push_back(std::move(*cause));
        return cause.has_value();
    };
    for (const RouteResult& route : result.routes) {
        add(explain_by_cache(replies, route));
        add(explain_by_format(replies, {route.route}));
        if (route.stability != Stability::Varying) continue;
        if (!add(explain_by_attributes(replies, route)) && !add(explain_by_sampling(replies, route))) {
            add(unexplained_variation(replies, route));
        }
    }
    return causes;
}

}  // namespace isoprobe
