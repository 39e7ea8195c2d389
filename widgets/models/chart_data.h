// What the charts draw, as plain values.
#pragma once

#include <QList>
#include <QPointF>
#include <optional>
#include <variant>
#include <vector>

#include "engine/report/document/text_layout.h"
#include "widgets/models/theme.h"

namespace isoprobe {

struct Tick {
    double at;
    QString label;
};

struct Axis {
    QString title;
    std::vector<Tick> ticks;
    Interval range{0, 1};
};

/// Values that would overlap, as one mark at their mean.
struct Dot {
    double at = 0;
    int count = 0;
    Interval span;  ///< of those values
    QString meaning;
};

struct Lane {
    QString name;
    QString detail;
    Colour colour;
    QString note;  ///< the lane's metric in words, so that nothing rests on colour or length alone
    Colour note_colour = theme::muted;
    QString meaning;  ///< in plain sentences
    std::optional<int> route;
    std::vector<Dot> dots, baseline_dots;
    Metric bar, baseline;
    std::optional<Interval> whisker;
    Metric gate, p10;
};

/// A lane for each route, over one shared axis.
struct LaneData {
    QString caption;
    Axis axis;
    std::vector<Lane> lanes;
    bool zoomed = false;  ///< the axis leaves out 0, so a point stands for each bar
};

struct Curve {
    QString name;
    Colour colour;
    QList<QPointF> points;
    int pattern = 0;       ///< of dashes, which tells it from the others without its colour
    QStringList meanings;  ///< of each point, if they are few enough to mark
};

struct CurveData {
    QString caption;
    std::vector<Curve> curves;
    Axis across, up;
};

using ChartData = std::variant<std::monostate, LaneData, CurveData>;

QString caption_of(const ChartData& chart);
/// The metrics that it draws.
Table table_of(const ChartData& chart);

/// From 0 to 100%.
Axis share_axis(const QString& title);

}  // namespace isoprobe
