// The rows that the overview's charts share.
#pragma once

#include "engine/analysis/route_ranking.h"
#include "engine/report/document/chart_data.h"

namespace isoprobe {

inline constexpr std::size_t most_sub_rows = 4;

struct RouteRow {
    RankedRoute ranked;
    Lane lane;  ///< with its name, colour and height, and no marks yet

    const RouteResult& route() const { return *ranked.route; }
};

/// The worst first. During a run they keep the suite's order, so that they do not jump about.
std::vector<RouteRow> route_rows(const Analysis& analysis, int eval);

/// Each route's replies that are not the usual one, stacked by cause.
LaneData attribution_lanes(const Analysis& analysis, int eval);

}  // namespace isoprobe
