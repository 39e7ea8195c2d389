#include "engine/report/document/curve_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

/// About five round numbers from 0.
Axis counting_axis(const std::string& title, int last) {
    int step = 1;
    for (int turn = 0; last / step > 5; ++turn) step = turn % 3 == 1 ? step / 2 * 5 : step * 2;
    Axis axis{title, {}, {0, 1.04 * last}};
    for (int at = 0; at <= last; at += step) axis.ticks.push_back({double(at), std::to_string(at)});
    return axis;
}

}  // namespace

CurveData survival_curves(const Suite& suite, const EvalResult& result) {
    if (result.survival.empty()) return {"No long replies differ."};
    CurveData data{"Pairs of replies that are still identical after so many characters.",
                   {},
                   counting_axis("Characters", result.survival[0].points.back().position),
                   share_axis("Pairs still identical")};
    for (const Survival& survival : result.survival) {
        Curve& curve =
            data.curves.emplace_back(Curve{printable(survival_name(suite, survival), 30),
                                           survival.route ? tone::of_route(*survival.route) : tone::ink,
                                           {},
                                           survival.route.value_or(-1)});
        for (const Survival::Point& point : survival.points)
            curve.points.push_back({double(point.position), point.share});
    }
    return data;
}

CurveData turn_curves(const Suite& suite, const EvalResult& result) {
    if (!result.episodes || result.episodes->still_identical.empty()) return {"No case has two episodes."};
    const auto last = static_cast<int>(result.episodes->still_identical.size()) - 1;
    CurveData data{"Pairs of a case's episodes that are still identical after each turn.",
                   {},
                   counting_axis("Turn", std::max(1, last)),
                   share_axis("Pairs still identical")};
    const auto add = [&](Curve curve, const std::vector<double>& shares) {
        constexpr int most_marked = 12;
        for (int turn = 0; !shares.empty() && turn <= std::max(1, last); ++turn) {
            const double share = shares[std::min<std::size_t>(turn, shares.size() - 1)];
            curve.points.push_back({double(turn), share});
            if (last < most_marked)
                curve.meanings.push_back(fmt::format("{}: {} of pairs are identical after turn {}.",
                                                     curve.name, percent(share), turn));
        }
        if (!shares.empty()) data.curves.push_back(std::move(curve));
    };
    for (const RouteResult& route : result.routes) {
        if (route.episodes)
            add({printable(suite.routes[route.route].name, 30), tone::of_route(route.route), {}, route.route},
                route.episodes->still_identical);
    }
    if (result.routes.size() > 1) add({"all together", tone::ink, {}, -1}, result.episodes->still_identical);
    return data;
}

CurveData trace_curve(const KernelTrace& trace) {
    Curve curve{"relative error", tone::of_route(trace.route)};
    const auto steps = static_cast<double>(trace.growth.size());
    for (std::size_t step = 0; step < trace.growth.size(); ++step) {
        // Before the first difference the error is 0, which has no place on this scale.
        if (const double error = trace.growth[step].relative; error > 0)
            curve.points.push_back({double(step) / (steps - 1) * trace.layers, std::log10(error)});
    }
    if (curve.points.size() < 2) return {};
    const auto [lowest, highest] = std::ranges::minmax(curve.points, {}, &Point::y);
    CurveData data{"Relative error after each operation, by layer, up to the logits.",
                   {curve},
                   counting_axis("Layer", trace.layers),
                   {"Relative error (log10)", {}, {std::floor(lowest.y) - 0.1, std::ceil(highest.y) + 0.1}}};
    for (auto power = static_cast<int>(std::floor(lowest.y)); power <= data.up.range.high; ++power)
        data.up.ticks.push_back({double(power), "1e" + std::to_string(power)});
    return data;
}

}  // namespace isoprobe
