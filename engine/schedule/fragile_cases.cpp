#include "engine/schedule/fragile_cases.h"

#include <algorithm>
#include <numeric>

namespace isoprobe {
namespace {

/// The share of the replies that are unlike the commonest.
template <class Count>
double unusual_share(const CaseResult& result, Count count) {
    int total = 0;
    int most = 0;
    for (const Variant& variant : result.variants) {
        total += count(variant);
        most = std::max(most, count(variant));
    }
    return total == 0 ? 0 : 1 - double(most) / total;
}

double split_share(const CaseResult& result) {
    return unusual_share(result, [](const Variant& variant) { return variant.total; });
}

/// How close the commonest reply came to taking another token; infinite without logprobs.
double narrowest_margin(const CaseResult& result) {
    double narrowest = std::numeric_limits<double>::infinity();
    if (result.variants.empty()) return narrowest;
    for (const TokenLogprobs& token : result.variants[0].tokens) {
        for (const Candidate& rival : token.alternatives) {
            if (rival.token != token.chosen.token)
                narrowest = std::min(narrowest, std::abs(token.chosen.logprob - rival.logprob));
        }
    }
    return narrowest;
}

/// The cases that score above zero, the highest first.
template <class Score>
std::vector<int> ranked(const EvalResult& result, Score score) {
    std::vector<std::pair<double, int>> scored;
    for (int index = 0; index < std::ssize(result.cases); ++index) {
        if (const double value = score(result.cases[index]); value > 0) scored.emplace_back(-value, index);
    }
    std::ranges::sort(scored);
    std::vector<int> cases(scored.size());
    std::ranges::transform(scored, cases.begin(), &std::pair<double, int>::second);
    return cases;
}

/// How many routes have a commonest reply that is not the case's.
double dissenting_routes(const CaseResult& result) {
    int routes = 0;
    for (std::size_t column = 0; column < result.routes.size() && !result.variants.empty(); ++column) {
        routes += int{std::ranges::max_element(result.variants, {}, [&](const Variant& variant) {
                          return variant.counts[column];
                      }) != result.variants.begin()};
    }
    return routes;
}

}  // namespace

std::vector<int> split_cases(const EvalResult& result) {
    return ranked(result, split_share);
}

FragileCases fragile_cases(const EvalResult& pilot, int route) {
    FragileCases cases{ranked(pilot,
                              [&](const CaseResult& each) {
                                  return unusual_share(
                                      each, [&](const Variant& variant) { return variant.counts[route]; });
                              }),
                       split_cases(pilot)};
    // A case that was never answered would only fail again.
    std::vector<int> all = ranked(pilot, [](const CaseResult& each) {
        return each.variants.empty() ? 0 : 1e-9 + 1e3 * split_share(each) + 1 / (1 + narrowest_margin(each));
    });
    if (all.empty()) {
        all.resize(pilot.cases.size());
        std::iota(all.begin(), all.end(), 0);
    }
    if (cases.own.empty()) cases.own = all;
    if (cases.shared.empty()) cases.shared = all;

    // One case for each way in which the routes divide, so that every pair that differs has one.
    std::vector<std::vector<std::ptrdiff_t>> divisions;
    for (const int index : ranked(pilot, dissenting_routes)) {
        const std::vector<Variant>& variants = pilot.cases[index].variants;
        std::vector<std::ptrdiff_t> division;
        for (std::size_t column = 0; column < pilot.routes.size(); ++column) {
            const auto count = [&](const Variant& variant) { return variant.counts[column]; };
            division.push_back(std::ranges::max_element(variants, {}, count) - variants.begin());
        }
        if (std::ranges::count(divisions, division) > 1) continue;
        divisions.push_back(division);
        cases.compared.push_back(index);
    }
    return cases;
}

}  // namespace isoprobe
