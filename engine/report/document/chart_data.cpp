#include "engine/report/document/chart_data.h"

#include <fmt/format.h>

namespace isoprobe {
namespace {

std::string cell_of(Metric metric) {
    return metric ? fmt::format("{:.6g}", *metric) : "";
}

Table lane_table(const LaneData& data) {
    Table table{{"name", "mark", data.axis.title, "low", "high", "count"}};
    for (const Lane& lane : data.lanes) {
        const std::string name = lane.name;
        const auto add = [&](const char* mark, Metric value, std::optional<Interval> span,
                             const std::string& count) {
            if (value)
                table.push_back({name, mark, cell_of(value), span ? cell_of(span->low) : "",
                                 span ? cell_of(span->high) : "", count});
        };
        add("value", lane.bar, lane.whisker, "");
        for (const auto& [mark, value] :
             {std::pair{"baseline", lane.baseline}, {"gate", lane.gate}, {"p10", lane.p10}})
            add(mark, value, {}, "");
        for (const Dot& dot : lane.dots) add("dot", dot.at, dot.span, std::to_string(dot.count));
        for (const Dot& dot : lane.baseline_dots)
            add("baseline dot", dot.at, dot.span, std::to_string(dot.count));
    }
    return table;
}

Table curve_table(const CurveData& data) {
    Table table{{"name", data.across.title, data.up.title}};
    for (const Curve& curve : data.curves) {
        for (const Point& point : curve.points)
            table.push_back({curve.name, cell_of(point.x), cell_of(point.y)});
    }
    return table;
}

}  // namespace

std::string caption_of(const ChartData& chart) {
    if (const auto* lanes = std::get_if<LaneData>(&chart)) return lanes->caption;
    return chart.index() == 0 ? "" : std::get<CurveData>(chart).caption;
}

Table table_of(const ChartData& chart) {
    if (const auto* lanes = std::get_if<LaneData>(&chart)) return lane_table(*lanes);
    return chart.index() == 0 ? Table() : curve_table(std::get<CurveData>(chart));
}

Axis share_axis(const std::string& title) {
    return {title, {{0, "0%"}, {0.25, "25%"}, {0.5, "50%"}, {0.75, "75%"}, {1, "100%"}}, {-0.05, 1.06}};
}

}  // namespace isoprobe
