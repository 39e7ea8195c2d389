#include "engine/analysis/variance/differences.h"

#include <algorithm>

#include "engine/analysis/statistics/permutation_test.h"
#include "engine/analysis/variance/agreement.h"
#include "engine/analysis/variance/similarity.h"

namespace isoprobe {
namespace {

using Finding = RoutePair::Finding;
constexpr double significance = 0.05;

/// Sets the pair's p and its weightiest cases.
void test_pair(const RolloutSimilarity& compared, RoutePair& pair) {
    pair.p = permutation_p(compared.total, Statistic::Separation);
    if (pair.is_deterministic) return;
    const std::vector<double>& weights = compared.separation_by_case;
    const double heaviest = std::ranges::max(weights);
    for (int index = 0; index < std::ssize(weights); ++index) {
        if (weights[index] > 1e-9 && weights[index] >= heaviest / 2) pair.cases.push_back(index);
    }
    std::ranges::stable_sort(pair.cases, std::greater{}, [&](int index) { return weights[index]; });
}

void test_pairs(const Replies& replies, EvalResult& result) {
    Similarity similarity(replies);
    std::vector<RoutePair*> tested;
    std::map<const RoutePair*, double> smallest_p;
    for (RoutePair& pair : result.pairs) {
        if (!pair.is_deterministic) pair.finding = Finding::TooFewRollouts;
        const auto compared = compare_rollouts(replies, pair.first, pair.second, std::ref(similarity));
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
        if (pair.is_deterministic) continue;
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
            pair.is_deterministic =
                first->stability == Stability::Stable && second->stability == Stability::Stable;
            if (!pair.is_deterministic) continue;
            pair.cases = unequal_cases(replies, pair.first, pair.second);
            pair.finding = pair.cases.empty() ? Finding::NoDifferenceFound : Finding::Differs;
        }
    }
    if (depth == Depth::Full) test_pairs(replies, result);
    std::vector<int> answering;
    for (const RouteResult& route : result.routes) {
        if (route.ok > 0) answering.push_back(route.route);
    }
    result.outliers = find_outliers(result.pairs, answering);
}

}  // namespace isoprobe
