// What the charts draw, as plain values: a lane for each route over one shared axis.
#pragma once

#include <QColor>
#include <QString>
#include <optional>
#include <vector>

#include "engine/analysis/analysis.h"

namespace isoprobe {

struct Dot {
    double at;
    int count;
};

struct Lane {
    QString name;
    QString detail;
    QColor colour;
    QString note;  ///< the lane's figure in words, so that nothing rests on colour or length alone
    QColor note_colour;
    std::vector<Dot> dots;
    Figure bar;
    std::optional<Interval> whisker;
    Figure gate;
};

struct Tick {
    double at;
    QString label;
};

struct LaneData {
    QString caption;
    std::vector<Lane> lanes;
    std::vector<Tick> ticks;
    Interval range{0, 1};
};

struct RateLane {
    std::string name;
    int route = 0;
    std::vector<double> rates;
    std::string note;
    Figure gate;
};

/// Rollout pass rates on an axis that fits them, and reaches down to `lowest` at least.
LaneData rate_lanes(const std::vector<RateLane>& lanes, double lowest = 1);

enum class Distribution { RolloutPassRates, DistinctOutputs, LogprobSpread };

LaneData distribution_lanes(const Suite& suite, const EvalResult& result, Distribution kind);
/// Pass rates against the gate; for an eval without right answers, agreement between repeats.
LaneData pass_rate_lanes(const Suite& suite, const EvalResult& result);

}  // namespace isoprobe
