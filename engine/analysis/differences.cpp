#include "engine/analysis/differences.h"

#include <algorithm>

#include "engine/analysis/agreement.h"
#include "engine/analysis/shuffle_test.h"
#include "engine/analysis/similarity.h"

namespace isoprobe {
namespace {

using Finding = RoutePair::Finding;
constexpr double significance = 0.05;
/// The test's cost grows with the square of this, and its power has long stopped growing.
constexpr std::size_t most_rollouts_compared = 200;

/// The rollouts in which the route gave any reply, thinned evenly if there are very many.
std::vector<int> usable_rollouts(const Replies& replies, int route) {
    std::vector<int> answered;
    for (int rollout = 0; rollout < replies.rollouts(); ++rollout) {
        int index = 0;
        while (index < replies.cases() && replies.forms(route, index)[rollout] == Replies::missing) ++index;
        if (index < replies.cases()) answered.push_back(rollout);
    }
    std::vector<int> kept(std::min(answered.size(), most_rollouts_compared));
    for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = answered[i * answered.size() / kept.size()];
    return kept;
}

/// One case's similarities. A pair with a missing reply takes the case's mean, so it favours neither side.
void fill_case_matrix(const std::vector<int>& forms, const std::vector<Tally>& variants,
                      Similarity& similarity, SimilarityMatrix& matrix) {
    const int count = static_cast<int>(variants.size());
    SimilarityMatrix alike(count, 1);  // between variants; the last row stands for a missing reply
    double sum = 0;
    double pairs = 0;
    for (int i = 0; i < count; ++i) {
        for (int j = 0; j <= i; ++j) {
            alike.at(i, j) = alike.at(j, i) = similarity(variants[i].form, variants[j].form);
            const double weight =
                variants[i].count * (i == j ? (variants[i].count - 1) / 2.0 : variants[j].count);
            sum += weight * alike.at(i, j);
            pairs += weight;
        }
    }
    for (int i = 0; i <= count; ++i) alike.at(i, count) = alike.at(count, i) = sum / pairs;
    std::vector<int> rows(forms.size());
    std::ranges::transform(forms, rows.begin(), [&](int form) {
        return form == Replies::missing
                   ? count
                   : static_cast<int>(std::ranges::lower_bound(variants, form, {}, &Tally::form) -
                                      variants.begin());
    });
    for (int i = 0; i < matrix.size; ++i) {
        for (int j = 0; j < matrix.size; ++j) matrix.at(i, j) = i == j ? 0 : alike.at(rows[i], rows[j]);
    }
}

/// Sets the pair's p and its weightiest cases.
void test_pair(const Replies& replies, const std::vector<int>& first_rollouts,
               const std::vector<int>& second_rollouts, Similarity& similarity, RoutePair& pair) {
    SimilarityMatrix total(static_cast<int>(first_rollouts.size()), static_cast<int>(second_rollouts.size()));
    SimilarityMatrix one_case = total;
    std::vector<double> weights(replies.cases());
    std::vector<int> forms;
    for (int index = 0; index < replies.cases(); ++index) {
        forms.clear();
        for (const int rollout : first_rollouts) forms.push_back(replies.forms(pair.first, index)[rollout]);
        for (const int rollout : second_rollouts) forms.push_back(replies.forms(pair.second, index)[rollout]);
        const std::vector<Tally> variants = tally(forms);
        if (variants.size() < 2) continue;  // it would add the same to every shuffle
        fill_case_matrix(forms, variants, similarity, one_case);
        weights[index] = separation(one_case);
        std::ranges::transform(total.values, one_case.values, total.values.begin(), std::plus());
    }
    pair.p = shuffle_p(total);
    if (pair.outright) return;
    const double heaviest = std::ranges::max(weights);
    for (int index = 0; index < replies.cases(); ++index) {
        if (weights[index] > 1e-9 && weights[index] >= heaviest / 2) pair.cases.push_back(index);
    }
    std::ranges::stable_sort(pair.cases, std::greater{}, [&](int index) { return weights[index]; });
}

void test_pairs(const Replies& replies, EvalResult& result) {
    std::map<int, std::vector<int>> rollouts;
    for (const RouteResult& route : result.routes)
        rollouts[route.route] = usable_rollouts(replies, route.route);
    const auto count = [&](int route) { return static_cast<int>(rollouts[route].size()); };
    Similarity similarity(replies);
    std::vector<RoutePair*> tested;
    for (RoutePair& pair : result.pairs) {
        if (!pair.outright) pair.finding = Finding::TooFewRollouts;
        if (std::min(count(pair.first), count(pair.second)) < fewest_rollouts_to_shuffle) continue;
        test_pair(replies, rollouts[pair.first], rollouts[pair.second], similarity, pair);
        tested.push_back(&pair);
    }

    // Holm's correction: the smallest p faces the strictest threshold, and the first miss ends it.
    std::ranges::stable_sort(tested, {}, &RoutePair::p);
    bool rejecting = true;
    for (std::size_t rank = 0; rank < tested.size(); ++rank) {
        RoutePair& pair = *tested[rank];
        rejecting = rejecting && pair.p <= significance / static_cast<double>(tested.size() - rank);
        if (pair.outright) continue;
        if (rejecting) {
            pair.finding = Finding::Differs;
            continue;
        }
        pair.cases.clear();
        if (smallest_shuffle_p(count(pair.first), count(pair.second)) <=
            significance / static_cast<double>(tested.size())) {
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

std::vector<int> find_outliers(const EvalResult& result) {
    Findings findings;
    for (const RoutePair& pair : result.pairs)
        findings[{pair.first, pair.second}] = findings[{pair.second, pair.first}] = pair.finding;
    const auto answering = static_cast<std::size_t>(
        std::ranges::count_if(result.routes, [](const RouteResult& route) { return route.ok > 0; }));
    std::vector<int> outliers;
    for (const RouteResult& route : result.routes) {
        std::vector<int> unlike;
        for (const RouteResult& other : result.routes) {
            if (other.route != route.route && findings[{route.route, other.route}] == Finding::Differs)
                unlike.push_back(other.route);
        }
        if (has_agreeing_set(findings, unlike, answering / 2 + 1)) outliers.push_back(route.route);
    }
    return outliers;
}

}  // namespace

void compare_routes(const Replies& replies, Depth depth, EvalResult& result) {
    for (auto first = result.routes.begin(); first != result.routes.end(); ++first) {
        for (auto second = first + 1; second != result.routes.end(); ++second) {
            RoutePair& pair = result.pairs.emplace_back(RoutePair{first->route, second->route});
            pair.outright = first->stability == Stability::Stable && second->stability == Stability::Stable;
            if (!pair.outright) continue;
            pair.cases = unequal_cases(replies, pair.first, pair.second);
            pair.finding = pair.cases.empty() ? Finding::NoDifferenceFound : Finding::Differs;
        }
    }
    if (depth == Depth::Full) test_pairs(replies, result);
    result.outliers = find_outliers(result);
}

}  // namespace isoprobe
