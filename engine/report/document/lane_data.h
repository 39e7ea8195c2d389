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
};

/// Rollout pass rates on an axis that fits them, and goes as low and as high as `reach` at least.
LaneData rate_lanes(const std::vector<RateLane>& lanes, Interval reach = {1, 0});
/// The lane of one route of the run, with its gate and its baseline.
RateLane rate_lane(const OpenedRun& run, int eval, const RouteResult& route);
/// The new run's rollouts against the old run's, over the cases that both have. Routes take their colours
/// from `suite`.
LaneData comparison_lanes(const std::vector<EvalComparison>& evals, const Suite& suite);

enum class Distribution { RolloutPassRates, DistinctOutputs, LogprobSpread };

LaneData distribution_lanes(const OpenedRun& run, int eval, Distribution kind);
/// Where a case on a route lies on that distribution's axis; nothing if it is not counted there.
Metric place_of(const CaseOnRoute& cell, Distribution kind);

/// Pass rates against the gate; for an eval without right answers, agreement between repeats.
LaneData pass_rate_lanes(const OpenedRun& run, int eval, bool zoomed);
/// A bar for each arm: the share of it that changed.
LaneData arm_lanes(const Evidence& evidence, int route);

}  // namespace isoprobe
