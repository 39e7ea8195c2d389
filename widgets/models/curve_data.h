// What a chart of curves draws, as plain values.
#pragma once

#include <QList>
#include <QPointF>

#include "widgets/models/lane_data.h"

namespace isoprobe {

struct Curve {
    QString name;
    QColor colour;
    QList<QPointF> points;
    bool dashed = false;
};

struct CurveAxis {
    std::vector<Tick> ticks;
    Interval range{0, 1};
};

struct CurveData {
    QString caption;
    std::vector<Curve> curves;
    CurveAxis across, up;
};

CurveData survival_curves(const Suite& suite, const EvalResult& result);
/// The relative error after each operation, on a scale of powers of ten.
CurveData trace_curve(const KernelTrace& trace);
/// A bar for each arm: the share of it that changed.
LaneData arm_lanes(const Grounds& evidence, int route);

}  // namespace isoprobe
