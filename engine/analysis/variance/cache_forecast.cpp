#include "engine/analysis/variance/cache_forecast.h"

#include <algorithm>

#include "engine/store/queries.h"

namespace isoprobe {
namespace {

/// For every two routes, the chance that their replies to a case are equal. No reply is paired with itself.
std::vector<std::vector<Metric>> agreement_matrix(const EvalResult& result) {
    const std::size_t count = result.routes.size();
    std::vector<double> sums(count * count), cases(count * count);
    for (const CaseResult& each : result.cases) {
        std::vector<double> equal(count * count), totals(count);
        for (const Variant& variant : each.variants) {
            for (std::size_t first = 0; first < count; ++first) {
                totals[first] += variant.counts[first];
                for (std::size_t second = first; second < count && variant.counts[first] > 0; ++second)
                    equal[first * count + second] +=
                        double(variant.counts[first]) * (variant.counts[second] - int{first == second});
            }
        }
        for (std::size_t cell = 0; cell < equal.size(); ++cell) {
            const double pairs =
                totals[cell / count] * (totals[cell % count] - int{cell / count == cell % count});
            sums[cell] += pairs > 0 ? equal[cell] / pairs : 0;
            cases[cell] += int{pairs > 0};
        }
    }
    std::vector matrix(count, std::vector<Metric>(count));
    for (std::size_t first = 0; first < count; ++first) {
        for (std::size_t second = first, cell = first * count + first; second < count; ++second, ++cell)
            matrix[first][second] = matrix[second][first] =
                cases[cell] > 0 ? Metric(sums[cell] / cases[cell]) : Metric();
    }
    return matrix;
}

class Forecaster {
public:
    Forecaster(const EvalResult& result, const Routing& routing, const std::map<int, double>& prices)
        : result_(result), routing_(routing), prices_(prices) {}

    Metric agreement(int first, int second) const { return routing_.between(result_, first, second); }

    /// The entry came from one route and the lookup from another, each drawn by its share.
    std::optional<CacheMisses> misses(const std::map<int, double>& weights) const {
        double total = 0;
        for (const auto& [route, weight] : weights) total += weight;
        std::map<int, double> shares;
        for (const auto& [route, weight] : weights)
            shares[route] = total > 0 ? weight / total : 1.0 / double(weights.size());
        CacheMisses found{shares, 0, 0};
        for (const auto& [writer, written] : shares) {
            for (const auto& [reader, read] : shares) {
                const Metric equal = agreement(writer, reader);
                if (!equal) return std::nullopt;
                const double missed = written * read * (1 - *equal);
                found.rate += missed;
                found.cost = found.cost && prices_.contains(reader)
                                 ? *found.cost + 1e6 * missed * prices_.at(reader)
                                 : Metric();
            }
        }
        return shares.empty() ? std::nullopt : std::optional(found);
    }

    std::optional<CacheMisses> restricted(const std::map<int, double>& shares) const {
        std::map<int, double> kept;
        if (result_.compatible.empty()) {
            const auto steadiest = std::ranges::max_element(
                shares, {}, [&](const auto& each) { return agreement(each.first, each.first); });
            return misses({*steadiest});
        }
        for (const int route : result_.compatible[0])
            kept[route] = shares.contains(route) ? shares.at(route) : 0;
        return misses(kept);
    }

private:
    const EvalResult& result_;
    const Routing& routing_;
    const std::map<int, double>& prices_;
};

std::optional<CacheForecast> forecast(const Suite& suite, const Forecaster& forecaster) {
    double given = 0;
    int unshared = 0;
    for (const Route& route : suite.routes) {
        given += route.share.value_or(0);
        unshared += int{!route.share && !route.fallback};
    }
    CacheForecast cache{.shares_assumed = unshared > 1};
    std::map<int, double> shares;
    for (int index = 0; index < std::ssize(suite.routes); ++index) {
        const Route& route = suite.routes[index];
        if (!forecaster.agreement(index, index) || (route.fallback && !route.share)) {
            cache.left_out.push_back(index);
        } else {
            shares[index] = route.share ? *route.share : std::max(0.0, 1 - given) / unshared;
        }
    }
    const std::optional<CacheMisses> as_routed = forecaster.misses(shares);
    if (!as_routed) return std::nullopt;
    cache.as_routed = *as_routed;
    const std::optional<CacheMisses> fewer = forecaster.restricted(shares);
    if (!fewer || fewer->rate >= as_routed->rate - 1e-12) return cache;
    cache.restricted = fewer;
    if (as_routed->cost && fewer->cost) cache.saving = *as_routed->cost - *fewer->cost;
    return cache;
}

}  // namespace

std::map<int, double> request_prices(const Analysis& analysis, int eval) {
    return analysis.path.empty() ? std::map<int, double>()
                                 : mean_request_prices(analysis.path, *analysis.suite, eval);
}

Routing analyse_routing(const Suite& suite, const EvalResult& result, const std::map<int, double>& prices) {
    Routing routing{agreement_matrix(result)};
    routing.cache = forecast(suite, Forecaster(result, routing, prices));
    return routing;
}

Routing analyse_routing(const Analysis& analysis, const EvalResult& result,
                        const std::map<int, double>& prices) {
    Routing routing = analyse_routing(*analysis.suite, result, prices);
    if (!analysis.design.is_representative()) routing.cache.reset();
    if (!result.sequential) return routing;
    for (std::vector<Metric>& row : routing.agreement) std::ranges::fill(row, Metric());
    return routing;
}

}  // namespace isoprobe
