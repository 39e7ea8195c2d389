// What the charts draw, as plain values.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "engine/analysis/statistics/estimates.h"
#include "engine/report/document/text_layout.h"
#include "engine/report/document/tone.h"

namespace isoprobe {

struct Tick {
    double at;
    std::string label;
};

struct Axis {
    std::string title;
    std::vector<Tick> ticks;
    Interval range{0, 1};
};

/// One bar of a histogram.
struct Bin {
    double at = 0;  ///< the mean of its values
    int count = 0;
    Interval span;   ///< of those values
    Interval drawn;  ///< it never reaches across a gate
    std::string meaning;
};

/// A line of its own under a lane's mark, as for one backend.
struct SubRow {
    std::string name;
    double value = 0;
    std::optional<Interval> whisker;
};

/// One part of a stacked bar.
struct Segment {
    std::string name, grade;
    double size = 0;
    Tone colour;
    bool is_solid = false;
    std::optional<int> cause;  ///< its place among the eval's causes
    std::string meaning;
};

struct Lane {
    std::string name;
    std::string detail;
    Tone colour;
    std::string note;  ///< the lane's metric in words, so that nothing rests on colour or length alone
    Tone note_colour = tone::muted;
    std::string meaning;  ///< in plain sentences
    std::optional<int> route;
    std::vector<Bin> bins, baseline_bins;
    Metric bar, baseline;
    std::optional<Interval> whisker;
    Metric gate, p10;
    std::vector<Segment> segments;
    std::vector<SubRow> sub_rows;
    int extra_lines = 0;  ///< for sub-rows, here or in a chart beside this one
};

/// A lane for each route, over one shared axis.
struct LaneData {
    std::string caption;
    Axis axis;
    std::vector<Lane> lanes;
    bool has_points = false;  ///< the axis may leave out 0, so a point stands for each bar
};

struct Point {
    double x = 0;
    double y = 0;

    bool operator==(const Point&) const = default;
};

struct Curve {
    std::string name;
    Tone colour;
    std::vector<Point> points;
    int pattern = 0;                    ///< of dashes, which tells it from the others without its colour
    std::vector<std::string> meanings;  ///< of each point, if they are few enough to mark
};

/// An upright line, for something that happened.
struct CurveMark {
    std::string kind;
    Tone colour;
    double at = 0;
    int pattern = 0;
    std::string meaning;
};

struct CurveData {
    std::string caption;
    std::vector<Curve> curves;
    Axis across, up;
    std::vector<CurveMark> marks;
};

using ChartData = std::variant<std::monostate, LaneData, CurveData>;

std::string caption_of(const ChartData& chart);
/// The metrics that it draws.
Table table_of(const ChartData& chart);

/// From 0 to 100%.
Axis share_axis(const std::string& title);
/// Ticks at every `step`, labelled with their value times `factor`.
Axis even_axis(const std::string& title, Interval range, double step, double factor, const std::string& unit);
/// Round percentages, with a step to spare at each end.
Axis fitted_share_axis(const std::string& title, double low, double high);

}  // namespace isoprobe
