#include "widgets/models/curve_data.h"

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/report/evidence_wording.h"
#include "widgets/theme.h"

namespace isoprobe {
namespace {

std::vector<Tick> quarter_ticks() {
    return {{0, "0"}, {0.25, "25%"}, {0.5, "50%"}, {0.75, "75%"}, {1, "100%"}};
}

/// About five round numbers from 0.
std::vector<Tick> round_ticks(int last) {
    int step = 1;
    for (int turn = 0; last / step > 5; ++turn) step = turn % 3 == 1 ? step / 2 * 5 : step * 2;
    std::vector<Tick> ticks;
    for (int at = 0; at <= last; at += step) ticks.push_back({double(at), QString::number(at)});
    return ticks;
}

}  // namespace

CurveData survival_curves(const Suite& suite, const EvalResult& result) {
    if (result.survival.empty()) return {"No long replies differ."};
    const int length = result.survival[0].points.back().position;
    CurveData data{"Pairs of replies that are still identical after so many characters",
                   {},
                   {round_ticks(length), {0, 1.04 * length}},
                   {quarter_ticks(), {-0.03, 1.03}}};
    for (const Survival& survival : result.survival) {
        Curve& curve =
            data.curves.emplace_back(Curve{to_qt(printable(survival_name(suite, survival), 30)),
                                           survival.route ? theme::route_colour(*survival.route) : theme::ink,
                                           {},
                                           !survival.route});
        for (const Survival::Point& point : survival.points)
            curve.points.append({double(point.position), point.share});
    }
    return data;
}

CurveData trace_curve(const KernelTrace& trace) {
    Curve curve{"relative error", theme::route_colour(trace.route)};
    const auto steps = static_cast<double>(trace.growth.size());
    for (std::size_t step = 0; step < trace.growth.size(); ++step) {
        // Before the first difference the error is 0, which has no place on this scale.
        if (const double error = trace.growth[step].relative; error > 0)
            curve.points.append({double(step) / (steps - 1) * trace.layers, std::log10(error)});
    }
    if (curve.points.size() < 2) return {};
    const auto [lowest, highest] = std::ranges::minmax(curve.points, {}, &QPointF::y);
    CurveData data{"Relative error after each operation, by layer, up to the logits",
                   {curve},
                   {round_ticks(trace.layers), {0, 1.04 * trace.layers}},
                   {{}, {std::floor(lowest.y()) - 0.1, std::ceil(highest.y()) + 0.1}}};
    for (auto power = static_cast<int>(std::floor(lowest.y())); power <= data.up.range.high; ++power)
        data.up.ticks.push_back({double(power), QString("1e%1").arg(power)});
    return data;
}

LaneData arm_lanes(const Grounds& evidence, int route) {
    LaneData data{to_qt("Share of " + evidence.counted), {}, quarter_ticks(), {-0.02, 1.05}};
    for (const Arm& arm : evidence.arms) {
        data.lanes.push_back(
            {.name = to_qt(printable(arm.name, 70)),
             .colour = theme::route_colour(route),
             .note = QString("%1 of %2").arg(arm.changed).arg(arm.total),
             .note_colour = theme::ink,
             .bar = arm.changed > 0 ? Figure(double(arm.changed) / arm.total) : std::nullopt});
    }
    return data;
}

}  // namespace isoprobe
