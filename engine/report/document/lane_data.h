// The charts that have a lane for each route.
#pragma once

#include "engine/report/document/chart_data.h"
#include "engine/workflows/opened_run.h"

namespace isoprobe {

struct RateLane {
    std::string name;
    int route = 0;
    std::vector<double> rates, baseline_rates;
    std::string note;
    Metric gate, p10;
    int cases = 0;
};

/// Rollouts' rates on an axis that fits them, and goes as low and as high as `reach` at least.
LaneData rate_lanes(const std::vector<RateLane>& lanes, RateKind kind, Interval reach = {1, 0});
/// The lane of one route of the run, with its gate and its baseline.
RateLane rate_lane(const OpenedRun& run, int eval, const RouteResult& route, RateKind kind);
/// The new run's rollouts against the old run's, over the cases that both have. Routes take their colours
/// from `suite`.
LaneData comparison_lanes(const std::vector<EvalComparison>& evals, const Suite& suite);

enum class Distribution { RolloutRates, DistinctOutputs, LogprobSpread };

LaneData distribution_lanes(const OpenedRun& run, int eval, Distribution kind, RateKind rate);
/// Where a case on a route lies on that distribution's axis; nothing if it is not counted there.
Metric place_of(const CaseOnRoute& cell, Distribution kind);

/// Each route's rate against its gate, and that of each of its backends.
LaneData route_rate_lanes(const OpenedRun& run, int eval, RateKind kind);
/// A bar for each field, label or group of a route, the worst first.
LaneData field_lanes(const Suite& suite, const RouteResult& route);
LaneData slice_lanes(const Suite& suite, int route, const std::vector<Slice>& slices, RateKind kind);
/// A bar for each arm: the share of it that changed.
LaneData arm_lanes(const Evidence& evidence, int route);

}  // namespace isoprobe
