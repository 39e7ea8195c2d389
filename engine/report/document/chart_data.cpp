#include "engine/report/document/chart_data.h"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>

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
        for (const SubRow& row : lane.sub_rows) add(row.name.c_str(), row.value, row.whisker, "");
        for (const Segment& part : lane.segments)
            add((part.name + " (" + part.grade + ")").c_str(), part.size, {}, "");
        for (const Bin& bin : lane.bins) add("bin", bin.at, bin.span, std::to_string(bin.count));
        for (const Bin& bin : lane.baseline_bins)
            add("baseline bin", bin.at, bin.span, std::to_string(bin.count));
    }
    return table;
}

Table curve_table(const CurveData& data) {
    Table table{{"name", data.across.title, data.up.title}};
    for (const Curve& curve : data.curves) {
        for (const Point& point : curve.points)
            table.push_back({curve.name, cell_of(point.x), cell_of(point.y)});
    }
    for (const CurveMark& mark : data.marks) table.push_back({mark.kind, cell_of(mark.at), ""});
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

Axis even_axis(const std::string& title, Interval range, double step, double factor,
               const std::string& unit) {
    const double margin = (range.high - range.low) * 0.06;  // room for a mark at either end
    Axis axis{title, {}, {range.low - margin, range.high + margin}};
    for (int i = 0; range.low + i * step <= range.high + step / 100; ++i) {
        const double at = range.low + i * step;
        axis.ticks.push_back({at, fmt::format("{:.0f}{}", at * factor, unit)});
    }
    return axis;
}

Axis fitted_share_axis(const std::string& title, double low, double high) {
    if (low > high) std::swap(low, high);
    const double step =
        high - low > 0.4 ? 0.2 : (high - low > 0.15 ? 0.1 : (high - low > 0.05 ? 0.05 : 0.02));
    return even_axis(title,
                     {std::max(0.0, step * std::ceil(low / step - 1 - 1e-9)),
                      std::min(1.0, step * std::floor(high / step + 1 + 1e-9))},
                     step, 100, "%");
}

Axis share_axis(const std::string& title) {
    return {title, {{0, "0%"}, {0.25, "25%"}, {0.5, "50%"}, {0.75, "75%"}, {1, "100%"}}, {-0.05, 1.06}};
}

}  // namespace isoprobe
