#include "engine/report/formats/routing_json.h"

#include "engine/base/json_values.h"
#include "engine/base/text.h"
#include "engine/report/document/route_pairs_report.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

OrderedJson misses_json(const Suite& suite, const CacheMisses& misses) {
    OrderedJson shares = OrderedJson::object();
    for (const auto& [route, share] : misses.shares) shares[suite.routes[route].name] = share;
    return {{"miss_rate", misses.rate}, {"cost_per_million", or_null(misses.cost)}, {"shares", shares}};
}

OrderedJson cache_json(const Suite& suite, const CacheForecast& cache) {
    OrderedJson json = misses_json(suite, cache.as_routed);
    json["shares_assumed"] = cache.shares_assumed;
    json["left_out"] = route_names(suite, cache.left_out);
    json["restricted"] = cache.restricted ? misses_json(suite, *cache.restricted) : OrderedJson();
    json["saving_per_million"] = or_null(cache.saving);
    return json;
}

}  // namespace

void add_routing_json(const Analysis& analysis, const EvalResult& result, OrderedJson& report) {
    const Suite& suite = *analysis.suite;
    const Routing routing = analyse_routing(analysis, result, request_prices(analysis, result.eval));
    report["pairs"] = list(result.pairs, [&](const RoutePair& pair) {
        return OrderedJson{{"routes", route_names(suite, {pair.first, pair.second})},
                           {"finding", replace_all(pair_verdict(result, pair), " ", "-")},
                           {"p", or_null(pair.p)},
                           {"agreement", or_null(routing.between(result, pair.first, pair.second))}};
    });
    report["cache"] = routing.cache ? cache_json(suite, *routing.cache) : OrderedJson();
}

}  // namespace isoprobe
