// What a run means for a service that spreads its traffic over the routes.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// A cache that assumes equal outputs misses when a request, asked again, gets another output.
struct CacheMisses {
    std::map<int, double> shares;  ///< by route; they add up to 1
    double rate = 0;
    Metric cost;  ///< of the misses in a million lookups, each paying for one more request
};

struct CacheForecast {
    CacheMisses as_routed;
    bool shares_assumed = false;  ///< some route has no `share`, and got an equal part of the rest
    std::vector<int> left_out;    ///< not probed, without replies, or a fallback with no share
    /// To the allowed routes, or else to the steadiest one. Empty if that would not help.
    std::optional<CacheMisses> restricted;
    Metric saving;
};

struct Routing {
    /// The chance that a reply of one route equals another reply of the other, averaged over the cases. In
    /// the order of `EvalResult::routes`.
    std::vector<std::vector<Metric>> agreement;
    std::optional<CacheForecast> cache;

    /// The agreement of two routes, given by their places in the suite.
    Metric between(const EvalResult& result, int first, int second) const {
        const std::size_t row = result.column_of(first), column = result.column_of(second);
        return std::max(row, column) < agreement.size() ? agreement[row][column] : Metric();
    }
};

/// The mean price of a request, by route. It reads the run file, if any route has a price.
std::map<int, double> request_prices(const Analysis& analysis, int eval);

Routing analyse_routing(const Suite& suite, const EvalResult& result, const std::map<int, double>& prices);
/// With no forecast for a diagnosis, whose cases were picked for being fragile and are not like the traffic.
Routing analyse_routing(const Analysis& analysis, const EvalResult& result,
                        const std::map<int, double>& prices);

}  // namespace isoprobe
