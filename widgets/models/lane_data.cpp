#include "widgets/models/lane_data.h"

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/report/wording.h"
#include "widgets/theme.h"

namespace isoprobe {
namespace {

LaneData empty_lanes(const Suite& suite, const EvalResult& result, const QString& caption) {
    LaneData data{caption};
    for (const RouteResult& route : result.routes) {
        const Route& spec = suite.routes[route.route];
        data.lanes.push_back(
            {to_qt(printable(spec.name)), "", theme::route_colour(route.route), "", theme::muted});
    }
    return data;
}

void set_axis(LaneData& data, double low, double high, double step,
              const std::function<QString(double)>& label) {
    const double margin = (high - low) * 0.06;  // room for a dot at either end
    data.range = {low - margin, high + margin};
    for (int i = 0; low + i * step <= high + step / 100; ++i)
        data.ticks.push_back({low + i * step, label(low + i * step)});
}

QString whole_percent(double share) {
    return QString::number(std::round(share * 100)) + "%";
}

/// Values that would overlap on the axis become one dot at their mean.
std::vector<Dot> bin(std::vector<double> values, const Interval& range) {
    std::ranges::sort(values);
    std::vector<Dot> dots;
    double first = 0;
    for (const double value : values) {
        if (dots.empty() || value - first > (range.high - range.low) / 28) dots.push_back({first = value, 0});
        Dot& dot = dots.back();
        dot.at += (value - dot.at) / ++dot.count;
    }
    return dots;
}

LaneData rollout_pass_rates(const Suite& suite, const EvalResult& result) {
    std::vector<RateLane> lanes;
    for (const RouteResult& route : result.routes) {
        const PassRate& rate = route.pass_rate;
        lanes.push_back(
            {suite.routes[route.route].name, route.route, rate.per_rollout,
             rate.p10 ? "p10 " + percent(rate.p10) + ", worst " + percent(rate.worst) : "no whole rollout"});
    }
    return rate_lanes(lanes);
}

LaneData distinct_outputs(const Suite& suite, const EvalResult& result) {
    LaneData data = empty_lanes(suite, result, "Cases by their number of distinct outputs.");
    int most = 4;
    for (const CaseResult& each : result.cases) {
        for (const CaseOnRoute& cell : each.routes) most = std::max(most, cell.variants);
    }
    set_axis(data, 1, most, std::ceil(most / 9.0), [](double count) { return QString::number(count); });
    for (std::size_t column = 0; column < data.lanes.size(); ++column) {
        std::vector<double> counts;
        for (const CaseResult& each : result.cases) {
            if (each.routes[column].ok >= 2) counts.push_back(each.routes[column].variants);
        }
        data.lanes[column].dots = bin(counts, data.range);
        data.lanes[column].note = to_qt(route_state(result, result.routes[column]));
    }
    return data;
}

LaneData logprob_spread(const Suite& suite, const EvalResult& result) {
    LaneData data = empty_lanes(suite, result, "Cases by how far a token's logprob moved between repeats.");
    // A log axis has no place for "equal in every bit", so that gets a tick of its own.
    constexpr double equal = -6;
    constexpr double smallest = -4;
    data.range = {equal - 0.5, 1.2};
    data.ticks = {{equal, "equal"}, {smallest, "≤0.0001"}, {-2, "0.01"}, {-1, "0.1"}, {0, "1"}};
    for (std::size_t column = 0; column < data.lanes.size(); ++column) {
        std::vector<double> places;
        for (const CaseResult& each : result.cases) {
            if (const Figure spread = each.routes[column].logprob_spread)
                places.push_back(*spread == 0 ? equal : std::clamp(std::log10(*spread), smallest, 1.0));
        }
        Lane& lane = data.lanes[column];
        lane.dots = bin(places, data.range);
        const std::optional<LogprobEvidence>& evidence = result.routes[column].logprobs;
        if (places.empty()) {
            lane.note = "no logprobs to compare";
        } else {
            lane.note = evidence->cases_moved == 0
                            ? "all equal"
                            : "up to " + QString::number(evidence->largest_spread, 'g', 2);
        }
    }
    return data;
}

void describe_pass_rate(const RouteResult& route, Lane& lane) {
    lane.bar = route.pass_rate.mean;
    lane.whisker = route.pass_rate.rerun;
    lane.gate = route.gate;
    if (route.verdict != Verdict::Pass && route.verdict != Verdict::Fail) return;
    lane.note = route.verdict == Verdict::Pass ? " ✓" : " ✗";
    lane.note_colour = route.verdict == Verdict::Pass ? theme::good : theme::bad;
}

}  // namespace

LaneData rate_lanes(const std::vector<RateLane>& lanes, double lowest) {
    LaneData data{"How many rollouts had each pass rate."};
    double low = lowest;
    double high = 0;
    for (const RateLane& lane : lanes) {
        for (const double rate : lane.rates) {
            low = std::min(low, rate);
            high = std::max(high, rate);
        }
    }
    if (low > high) std::swap(low, high);
    const double step = high - low > 0.4 ? 0.2 : (high - low > 0.2 ? 0.1 : 0.05);
    low = std::max(0.0, step * std::ceil(low / step - 1 - 1e-9));
    set_axis(data, low, std::min(1.0, step * std::floor(high / step + 1 + 1e-9)), step, whole_percent);
    for (const RateLane& lane : lanes) {
        data.lanes.push_back({.name = to_qt(printable(lane.name)),
                              .colour = theme::route_colour(lane.route),
                              .note = to_qt(lane.note),
                              .note_colour = theme::muted,
                              .dots = bin(lane.rates, data.range),
                              .gate = lane.gate});
    }
    return data;
}

LaneData distribution_lanes(const Suite& suite, const EvalResult& result, Distribution kind) {
    if (kind == Distribution::RolloutPassRates) return rollout_pass_rates(suite, result);
    return kind == Distribution::DistinctOutputs ? distinct_outputs(suite, result)
                                                 : logprob_spread(suite, result);
}

LaneData pass_rate_lanes(const Suite& suite, const EvalResult& result) {
    const Eval& eval = suite.evals[result.eval];
    QString caption = "The chance that two repeats match.";
    if (eval.is_scored())
        caption = eval.pass_rates.empty() ? "Whisker: 95% for a rerun. No gate is set."
                                          : "Whisker: 95% for a rerun. Dashed line: the gate.";
    LaneData data = empty_lanes(suite, result, caption);
    set_axis(data, 0, 1, 0.25, whole_percent);
    for (std::size_t column = 0; column < data.lanes.size(); ++column) {
        const RouteResult& route = result.routes[column];
        Lane& lane = data.lanes[column];
        lane.detail = to_qt(printable(suite.routes[route.route].region));
        lane.note_colour = theme::ink;
        if (eval.is_scored()) {
            describe_pass_rate(route, lane);
        } else {
            lane.bar = route.pairwise_agreement[eval.level];
        }
        lane.note.prepend(to_qt(percent(lane.bar)));
        if (!route.stopped.empty()) {
            lane.note = lane.bar ? "stopped at " + lane.note : "stopped";
            lane.note_colour = theme::bad;
        }
    }
    return data;
}

}  // namespace isoprobe
