#include "engine/report/document/route_pairs_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

using PairFinding = RoutePair::Finding;

std::string amount(double cost) {
    return cost >= 1 ? fmt::format("{:.2f}", cost) : fmt::format("{:.2g}", cost);
}

std::vector<std::string> sharing_routes(const Suite& suite, const CacheMisses& misses) {
    std::vector<std::string> names;
    for (const auto& [route, share] : misses.shares) names.push_back(suite.routes[route].name);
    return names;
}

}  // namespace

std::string pair_verdict(const EvalResult& result, const RoutePair& pair) {
    if (pair.finding == PairFinding::Differs) return "real difference";
    if (pair.finding == PairFinding::NotCompared) return "not compared";
    if (pair.finding == PairFinding::NotTestedYet) return "not tested yet";
    if (pair.finding == PairFinding::NoDifferenceFound)
        return pair.is_deterministic ? "equal outputs" : "no difference found";
    return result.of_route(pair.first).ok == 0 || result.of_route(pair.second).ok == 0 ? "no replies"
                                                                                       : "too few rollouts";
}

std::string pair_sentence(const Suite& suite, const EvalResult& result, const RoutePair& pair) {
    const std::string both = list_in_words(route_names(suite, {pair.first, pair.second}));
    if (pair.finding == PairFinding::NoDifferenceFound && pair.is_deterministic)
        return both + " gave the same output to every case, every time.";
    if (pair.finding == PairFinding::NoDifferenceFound) {
        return fmt::format(
            "{}: no difference found beyond their own noise (p = {:.2g}). {}", both, pair.p.value_or(1),
            pair.p.value_or(1) <= 0.05
                ? "That p is small, but not small enough among this many pairs; use more rollouts."
                : "That does not show them the same.");
    }
    if (pair.are_stable && !pair.is_deterministic)
        return fmt::format(
            "{} gave unequal outputs to {}, but with so few rollouts one flaky system would too.", both,
            counted(std::ssize(pair.cases), "case"));
    if (pair.finding != PairFinding::Differs) return both + ": " + pair_verdict(result, pair) + ".";
    const std::vector<std::string> cases = case_names(suite.evals[result.eval], pair.cases);
    const std::string which = printable(join(cases), 80);
    if (pair.is_deterministic)
        return fmt::format("{} each repeat themselves, yet differ on {}: {}.", both,
                           counted(std::ssize(cases), "case"), which);
    return fmt::format("{} differ beyond their own noise (p = {:.2g}), most on case {}.", both,
                       pair.p.value_or(1), which);
}

std::vector<std::string> cache_sentences(const Suite& suite, const CacheForecast& cache) {
    std::vector<std::string> shares;
    for (const auto& [route, share] : cache.as_routed.shares)
        shares.push_back(suite.routes[route].name + " " + percent(share));
    const std::string traffic =
        fmt::format("with {}traffic {}", cache.shares_assumed ? "assumed " : "", join(shares));
    std::vector<std::string> sentences{
        cache.as_routed.rate == 0
            ? fmt::format("A cache that assumes equal outputs would have had no miss in this run, {}.",
                          traffic)
            : fmt::format("A cache that assumes equal outputs would miss {} of repeated requests, {}.",
                          percent(cache.as_routed.rate), traffic)};
    if (cache.as_routed.cost > 0) {
        sentences.push_back(fmt::format("At the routes' prices those misses cost {} in a million lookups.",
                                        amount(cache.as_routed.cost.value_or(0))));
    }
    if (cache.restricted) {
        sentences.push_back(
            fmt::format("Kept to {}, it would {}{}.", list_in_words(sharing_routes(suite, *cache.restricted)),
                        cache.restricted->rate == 0 ? "have had no miss in this run"
                                                    : "miss " + percent(cache.restricted->rate),
                        cache.saving > 0 ? ", which saves " + amount(cache.saving.value_or(0)) : ""));
    }
    if (!cache.left_out.empty()) {
        sentences.push_back(fmt::format("This leaves out {}, for want of replies or of a `share`.",
                                        list_in_words(route_names(suite, cache.left_out))));
    }
    return sentences;
}

ReportSection routing_section(const Analysis& analysis, const EvalResult& result) {
    const Suite& suite = *analysis.suite;
    const Routing routing = analyse_routing(analysis, result, request_prices(analysis, result.eval));
    const auto agreement = [&](int first, int second) {
        return percent(routing.between(result, first, second));
    };
    ReportSection section{"Routing and caching of " + suite.evals[result.eval].name};
    if (!result.pairs.empty() && result.against_group.empty() && !has_only_scores(result)) {
        Table table{{"pair", "finding", "p", "agree across", "within each"}};
        for (const RoutePair& pair : result.pairs) {
            table.push_back({join(route_names(suite, {pair.first, pair.second}), " / "),
                             pair_verdict(result, pair),
                             pair.p && !pair.is_deterministic ? fmt::format("{:.2g}", *pair.p) : "–",
                             agreement(pair.first, pair.second),
                             agreement(pair.first, pair.first) + ", " + agreement(pair.second, pair.second)});
        }
        section.body.add_table({.rows = std::move(table), .left_columns = 2});
    }
    if (routing.cache && (!section.body.empty() || routing.cache->as_routed.rate > 0))
        section.body.add_paragraph(join(cache_sentences(suite, *routing.cache), " "));
    return section;
}

}  // namespace isoprobe
