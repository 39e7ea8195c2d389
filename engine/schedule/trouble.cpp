#include "engine/schedule/trouble.h"

#include <algorithm>
#include <set>

#include "engine/schedule/fragile_cases.h"

namespace isoprobe {
namespace {

std::vector<int> worst_first(const std::map<int, double>& losses) {
    std::vector<int> cases;
    for (const auto& [index, loss] : losses) {
        if (loss > 0) cases.push_back(index);
    }
    std::ranges::stable_sort(cases, std::greater{}, [&](int index) { return losses.at(index); });
    return cases;
}

}  // namespace

std::vector<std::string> routes_in_trouble(const Analysis& earlier) {
    std::array<std::set<int>, 3> by_severity;
    for (const EvalResult& result : earlier.evals) {
        for (const RouteResult& route : result.routes) {
            const bool has_regressed = route.broke_baseline();
            const bool breaks_determinism =
                earlier.suite->determinism.required && std::ranges::count(result.divergent, route.route) > 0;
            if (route.verdict == Verdict::Fail || has_regressed || breaks_determinism)
                by_severity[0].insert(route.route);
        }
        by_severity[1].insert(result.outliers.begin(), result.outliers.end());
        by_severity[2].insert(result.divergent.begin(), result.divergent.end());
    }
    const auto* const worst = std::ranges::find_if_not(by_severity, &std::set<int>::empty);
    return worst == by_severity.end() ? std::vector<std::string>()
                                      : route_names(*earlier.suite, {worst->begin(), worst->end()});
}

std::string healthiest_route(const Analysis& earlier, const std::vector<std::string>& troubled) {
    std::map<std::string, double> agreement;
    for (const EvalResult& result : earlier.evals) {
        for (const RouteResult& route : result.routes) {
            const Route& spec = earlier.suite->routes[route.route];
            if (route.ok > 0 && std::ranges::count(troubled, spec.name) == 0)
                agreement[spec.name] += route.agreement.mean.value_or(0);
        }
    }
    return agreement.empty() ? "" : std::ranges::max_element(agreement, {}, [](const auto& entry) {
                                        return entry.second;
                                    })->first;
}

TroubledCases cases_in_trouble(const Suite& suite, const EvalResult& earlier,
                               const std::vector<std::string>& routes) {
    std::map<int, double> falls, disagreements;
    for (const RouteResult& route : earlier.routes) {
        if (!routes.empty() && std::ranges::count(routes, suite.routes[route.route].name) == 0) continue;
        for (int index = 0; index < std::ssize(earlier.cases); ++index)
            disagreements[index] += earlier.cases[index].routes[earlier.column_of(route.route)].disagreeing;
        if (!route.against_baseline) continue;
        for (const ChangedCase& each : route.against_baseline->cases) falls[each.index] += each.fall();
    }
    if (!falls.empty()) return {worst_first(falls), true};
    const std::vector<int> cases = worst_first(disagreements);
    return {cases.empty() ? split_cases(earlier) : cases};
}

}  // namespace isoprobe
