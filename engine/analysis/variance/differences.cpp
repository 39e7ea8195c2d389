#include "engine/analysis/variance/differences.h"

#include <algorithm>

#include <cmath>
#include "engine/analysis/causes/route_facts.h"
#include "engine/analysis/statistics/permutation_test.h"
#include "engine/analysis/variance/agreement.h"
#include "engine/analysis/variance/similarity.h"

namespace isoprobe {
namespace {

using Finding = RoutePair::Finding;
constexpr double significance = 0.05;
constexpr std::size_t most_routes_in_pairs = 10;

/// Sets the pair's p and its weightiest cases.
void test_pair(const RolloutSimilarity& compared, RoutePair& pair) {
    pair.p = permutation_p(compared.total, Statistic::Separation);
    if (pair.are_stable) return;
    const std::vector<double>& weights = compared.separation_by_case;
    const double heaviest = std::ranges::max(weights);
    for (int index = 0; index < std::ssize(weights); ++index) {
        if (weights[index] > 1e-9 && weights[index] >= heaviest / 2) pair.cases.push_back(index);
    }
    std::ranges::stable_sort(pair.cases, std::greater{}, [&](int index) { return weights[index]; });
}

/// By their model or their settings, and not merely by the server that they report.
bool are_different_systems(const Replies& replies, const RoutePair& pair) {
    return std::ranges::any_of(
        differences_between(facts_of(replies, pair.first), facts_of(replies, pair.second), ""),
        [](const RecordedDifference& each) {
            return each.suggests != CauseKind::Backend || each.key.starts_with("runner ");
        });
}

/// One system gives two routes steady but unequal replies most often where each such case is a toss-up.
void settle_stable_pair(const Replies& replies, std::size_t pairs, RoutePair& pair) {
    pair.cases = unequal_cases(replies, pair.first, pair.second);
    int tosses = 0;
    for (const int index : pair.cases) {
        for (const int route : {pair.first, pair.second})
            tosses += tally(replies.forms(route, index))[0].count;
        --tosses;  // the first may fall either way
    }
    pair.is_deterministic = pair.cases.empty() ||
                            std::ldexp(static_cast<double>(pairs), -tosses) <= significance ||
                            are_different_systems(replies, pair);
    pair.finding = pair.cases.empty() ? Finding::NoDifferenceFound
                                      : (pair.is_deterministic ? Finding::Differs : Finding::TooFewRollouts);
}

/// `others` gives the routes that a test's first route is set against.
void run_tests(const Replies& replies, std::vector<RoutePair>& tests,
               const std::function<std::vector<int>(const RoutePair&)>& others) {
    Similarity similarity(replies);
    std::vector<RoutePair*> tested;
    std::map<const RoutePair*, double> smallest_p;
    for (RoutePair& pair : tests) {
        if (!pair.are_stable) pair.finding = Finding::TooFewRollouts;
        const auto compared = compare_rollouts(replies, pair.first, others(pair), std::ref(similarity));
        if (!compared) continue;
        test_pair(*compared, pair);
        smallest_p[&pair] = smallest_permutation_p(compared->total.first_count,
                                                   compared->total.size - compared->total.first_count);
        tested.push_back(&pair);
    }

    // Holm's correction: the smallest p faces the strictest threshold, and the first miss ends it.
    std::ranges::stable_sort(tested, {}, &RoutePair::p);
    bool rejecting = true;
    for (std::size_t rank = 0; rank < tested.size(); ++rank) {
        RoutePair& pair = *tested[rank];
        rejecting = rejecting && pair.p <= significance / static_cast<double>(tested.size() - rank);
        if (pair.are_stable) continue;
        if (rejecting) {
            pair.finding = Finding::Differs;
            continue;
        }
        pair.cases.clear();
        if (smallest_p[&pair] <= significance / static_cast<double>(tested.size())) {
            pair.finding = Finding::NoDifferenceFound;
        }
    }
}

std::vector<int> all_but(std::vector<int> routes, int route) {
    std::erase(routes, route);
    return routes;
}

/// The majority that is most like the rest. A broken route among them would make every other route seem odd.
std::vector<int> typical_routes(const Replies& replies, std::vector<int> routes) {
    Similarity similarity(replies);
    std::map<int, double> distance;
    for (const int route : routes) {
        const auto compared = compare_rollouts(replies, route, all_but(routes, route), std::ref(similarity));
        distance[route] = compared ? separation(compared->total) : HUGE_VAL;
    }
    std::ranges::stable_sort(routes, {}, [&](int route) { return distance[route]; });
    routes.resize(std::min(routes.size(), routes.size() / 2 + 1));
    return routes;
}

/// One test a route, in place of one a pair. A route that differs from the group differs from each route that
/// is clearly like the group, and nothing is said of two that are both unlike it.
void test_against_group(const Replies& replies, const std::vector<int>& answering, EvalResult& result) {
    const std::vector<int> typical = typical_routes(replies, answering);
    for (const RouteResult& route : result.routes) result.against_group.push_back({route.route, route.route});
    run_tests(replies, result.against_group,
              [&](const RoutePair& test) { return all_but(typical, test.first); });
    const auto is_like_group = [&](const RoutePair& test) {
        return test.finding == Finding::NoDifferenceFound &&
               (test.p > significance || std::ranges::count(typical, test.first) > 0);
    };
    for (RoutePair& pair : result.pairs) {
        if (pair.are_stable) continue;
        const RoutePair* odd = &result.against_group[result.column_of(pair.first)];
        const RoutePair* usual = &result.against_group[result.column_of(pair.second)];
        if (!is_like_group(*usual) || (is_like_group(*odd) && usual->p < odd->p)) std::swap(odd, usual);
        pair = is_like_group(*usual)
                   ? RoutePair{pair.first, pair.second, odd->finding, false, false, odd->p, odd->cases}
                   : RoutePair{pair.first, pair.second,
                               odd->p && usual->p ? Finding::NotCompared : Finding::TooFewRollouts};
    }
}

using Findings = std::map<std::pair<int, int>, Finding>;

/// Whether `needed` of the candidates have no difference found between any two of them.
bool has_agreeing_set(const Findings& findings, std::vector<int> candidates, std::size_t needed) {
    if (needed == 0) return true;
    while (candidates.size() >= needed) {
        const int chosen = candidates.back();
        candidates.pop_back();
        std::vector<int> agreeing = candidates;
        std::erase_if(agreeing, [&](int other) {
            return findings.at({other, chosen}) != Finding::NoDifferenceFound;
        });
        if (has_agreeing_set(findings, agreeing, needed - 1)) return true;
    }
    return false;
}

}  // namespace

std::vector<int> find_outliers(const std::vector<RoutePair>& pairs, const std::vector<int>& routes) {
    Findings findings;
    for (const RoutePair& pair : pairs)
        findings[{pair.first, pair.second}] = findings[{pair.second, pair.first}] = pair.finding;
    std::vector<int> outliers;
    for (const int route : routes) {
        std::vector<int> unlike = routes;
        std::erase_if(unlike, [&](int other) {
            return other == route || findings.at({route, other}) != Finding::Differs;
        });
        if (has_agreeing_set(findings, unlike, routes.size() / 2 + 1)) outliers.push_back(route);
    }
    return outliers;
}

void compare_routes(const Replies& replies, Depth depth, EvalResult& result) {
    for (auto first = result.routes.begin(); first != result.routes.end(); ++first) {
        for (auto second = first + 1; second != result.routes.end(); ++second) {
            RoutePair& pair = result.pairs.emplace_back(RoutePair{first->route, second->route});
            pair.are_stable = first->stability == Stability::Stable && second->stability == Stability::Stable;
        }
    }
    for (RoutePair& pair : result.pairs) {
        if (pair.are_stable) settle_stable_pair(replies, result.pairs.size(), pair);
    }
    std::vector<int> answering;
    for (const RouteResult& route : result.routes) {
        if (route.ok > 0) answering.push_back(route.route);
    }
    if (depth == Depth::Full && result.routes.size() > most_routes_in_pairs) {
        test_against_group(replies, answering, result);
    } else if (depth == Depth::Full) {
        run_tests(replies, result.pairs, [](const RoutePair& pair) { return std::vector{pair.second}; });
    }
    result.outliers = find_outliers(result.pairs, answering);
}

}  // namespace isoprobe
