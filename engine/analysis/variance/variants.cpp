#include "engine/analysis/variance/variants.h"

#include <algorithm>
#include <unordered_map>

#include "engine/analysis/variance/divergence.h"

namespace isoprobe {
namespace {

using Tokens = std::vector<TokenLogprobs>;

/// The widest range of logprobs that any token was listed with at this position.
double spread_at(const std::vector<const Tokens*>& replies, std::size_t position) {
    std::map<std::string_view, std::pair<double, double>> ranges;
    double widest = 0;
    const auto note = [&](const Candidate& candidate) {
        if (!is_measured(candidate) || has_lost_its_text(candidate)) return;
        auto& [low, high] =
            ranges.try_emplace(candidate.token, candidate.logprob, candidate.logprob).first->second;
        low = std::min(low, candidate.logprob);
        high = std::max(high, candidate.logprob);
        widest = std::max(widest, high - low);
    };
    for (const Tokens* tokens : replies) {
        const TokenLogprobs& offered = (*tokens)[position];
        note(offered.chosen);
        // Two tokens can have one text, so only the first with each counts.
        for (const Candidate& other : offered.alternatives) {
            if (other.token != offered.chosen.token &&
                &*std::ranges::find(offered.alternatives, other.token, &Candidate::token) == &other)
                note(other);
        }
    }
    return widest;
}

/// The widest range of logprobs that one token got after the same text.
double logprob_spread(std::vector<const Tokens*> replies) {
    double widest = 0;
    std::vector<std::pair<std::vector<const Tokens*>, std::size_t>> pending{{std::move(replies), 0}};
    while (!pending.empty()) {
        auto [together, position] = std::move(pending.back());
        pending.pop_back();
        std::erase_if(together, [at = position](const Tokens* tokens) { return at >= tokens->size(); });
        if (together.size() < 2) continue;
        widest = std::max(widest, spread_at(together, position));
        std::map<std::pair<std::string_view, double>, std::vector<const Tokens*>> by_token;
        for (const Tokens* tokens : together) {
            const Candidate& chosen = (*tokens)[position].chosen;
            by_token[{chosen.token, has_lost_its_text(chosen) ? chosen.logprob : 0}].push_back(tokens);
        }
        for (auto& [token, alike] : by_token) pending.emplace_back(std::move(alike), position + 1);
    }
    return widest;
}

void count_choices(const Tokens& tokens, LogprobEvidence& evidence) {
    for (const TokenLogprobs& token : tokens) {
        evidence.tokens_checked += int{!token.alternatives.empty()};
        evidence.tokens_below_top += int{is_below_top(token)};
    }
}

Metric examine_logprobs(const Run& run, std::span<const Outcome> outcomes, RouteResult& route) {
    std::vector<const Tokens*> distinct;
    int replies = 0;
    for (const Outcome& outcome : outcomes) {
        if (!outcome.ok() || outcome.logprobs == 0) continue;
        ++replies;
        const Tokens* tokens = &run.logprobs[outcome.logprobs];
        if (std::ranges::count(distinct, tokens) == 0) distinct.push_back(tokens);
        count_choices(*tokens, route.logprobs ? *route.logprobs : route.logprobs.emplace());
    }
    if (replies < 2) return std::nullopt;
    const double spread = logprob_spread(std::move(distinct));
    ++route.logprobs->cases_compared;
    route.logprobs->cases_moved += spread > 0 ? 1 : 0;
    route.logprobs->largest_spread = std::max(route.logprobs->largest_spread, spread);
    return spread;
}

void describe_groups(const Replies& replies, int index, const std::vector<RouteResult>& routes,
                     CaseResult& result) {
    std::map<std::string_view, int> places;
    for (Variant& variant : result.variants) {
        places[variant.compared] = static_cast<int>(&variant - result.variants.data());
        variant.conflict = replies.comparer().conflict(result.variants[0].compared, variant.compared);
    }
    for (std::size_t column = 0; column < routes.size(); ++column) {
        for (const int form : replies.forms(routes[column].route, index))
            result.routes[column].variant_by_rollout.push_back(
                form == Replies::missing ? -1 : places[replies.form_text(form)]);
    }
}

CaseResult collect_case(const Replies& replies, int index, std::vector<RouteResult>& routes) {
    CaseResult result;
    std::unordered_map<int, std::size_t> places;
    for (std::size_t column = 0; column < routes.size(); ++column) {
        const int route = routes[column].route;
        const std::span<const Outcome> outcomes = replies.outcomes(route, index);
        CaseOnRoute& cell = result.routes.emplace_back();
        for (int rollout = 0; rollout < replies.rollouts(); ++rollout) {
            const int passes = int{replies.passes(outcomes[rollout])};
            cell.planned += int{replies.is_planned(outcomes[rollout])};
            cell.ok += int{outcomes[rollout].ok()};
            cell.scored += int{outcomes[rollout].has_score()};
            cell.passes += passes;
            const int form = replies.forms(route, index)[rollout];
            if (form == Replies::missing) continue;
            const auto [place, is_new] = places.try_emplace(form, result.variants.size());
            if (is_new) {
                result.variants.push_back(
                    {replies.form_text(form),
                     replies.form_text(replies.forms(route, index, Level::Bytes)[rollout]),
                     replies.run().logprobs[outcomes[rollout].logprobs], std::vector<int>(routes.size())});
            }
            Variant& variant = result.variants[place->second];
            variant.form = form;
            cell.variants += variant.counts[column]++ == 0 ? 1 : 0;
            ++variant.total;
            variant.scored += int{outcomes[rollout].has_score()};
            variant.passes += passes;
        }
        cell.logprob_spread = examine_logprobs(replies.run(), outcomes, routes[column]);
    }
    std::ranges::stable_sort(result.variants, std::greater{}, &Variant::total);
    if (replies.eval().groups_replies() || replies.eval().app)
        describe_groups(replies, index, routes, result);
    return result;
}

}  // namespace

void collect_variants(const Replies& replies, EvalResult& result) {
    for (int index = 0; index < replies.cases(); ++index)
        result.cases.push_back(collect_case(replies, index, result.routes));
}

}  // namespace isoprobe
