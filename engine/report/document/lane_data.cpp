#include "engine/report/document/lane_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/report/document/agreement_sections.h"
#include "engine/report/document/comparison_report.h"
#include "engine/report/document/wording.h"
#include "engine/workflows/baseline_run.h"

namespace isoprobe {
namespace {

// A log axis has no place for "equal in every bit", so that gets a tick of its own.
constexpr double equal_place = -6;
constexpr double smallest_place = -4;

using DotWords = std::function<std::string(const Dot&)>;

Lane route_lane(const Suite& suite, int route) {
    return {.name = printable(suite.routes[route].name, 60), .colour = tone::of_route(route), .route = route};
}

/// Where there are too many to see at once, those in trouble come first.
std::vector<const RouteResult*> in_lane_order(const EvalResult& result) {
    constexpr std::size_t most_in_view = 6;
    std::vector<const RouteResult*> routes;
    routes.reserve(result.routes.size());
    for (const RouteResult& route : result.routes) routes.push_back(&route);
    const auto trouble = [&](const RouteResult* route) {
        return std::pair(std::max(route->verdict, Verdict::Pass),
                         std::ranges::count(result.divergent, route->route));
    };
    if (routes.size() > most_in_view) std::ranges::stable_sort(routes, std::greater{}, trouble);
    return routes;
}

Axis even_axis(const std::string& title, Interval range, double step, double factor,
               const std::string& unit) {
    const double margin = (range.high - range.low) * 0.06;  // room for a dot at either end
    Axis axis{title, {}, {range.low - margin, range.high + margin}};
    for (int i = 0; range.low + i * step <= range.high + step / 100; ++i) {
        const double at = range.low + i * step;
        axis.ticks.push_back({at, fmt::format("{:.0f}{}", at * factor, unit)});
    }
    return axis;
}

/// Round percentages, with a step to spare at each end.
Axis fitted_share_axis(const std::string& title, double low, double high) {
    if (low > high) std::swap(low, high);
    const double step =
        high - low > 0.4 ? 0.2 : (high - low > 0.15 ? 0.1 : (high - low > 0.05 ? 0.05 : 0.02));
    return even_axis(title,
                     {std::max(0.0, step * std::ceil(low / step - 1 - 1e-9)),
                      std::min(1.0, step * std::floor(high / step + 1 + 1e-9))},
                     step, 100, "%");
}

std::vector<Dot> bin(std::vector<double> values, const Axis& axis, const DotWords& words) {
    std::ranges::sort(values);
    std::vector<Dot> dots;
    for (const double value : values) {
        if (dots.empty() || value - dots.back().span.low > (axis.range.high - axis.range.low) / 20)
            dots.push_back({value, 0, {value, value}});
        Dot& dot = dots.back();
        dot.at += (value - dot.at) / ++dot.count;
        dot.span.high = value;
    }
    for (Dot& dot : dots) dot.meaning = words(dot);
    return dots;
}

std::string span_words(const std::string& low, const std::string& high) {
    return low == high ? low : low + " to " + high;
}

std::string hit_verb(RateKind kind) {
    return kind == RateKind::PassRate ? "passed" : "agreed on";
}

std::string rollout_words(RateKind kind, const Dot& dot) {
    return fmt::format("{} {} {} of the cases.", counted(dot.count, "rollout"), hit_verb(kind),
                       span_words(percent(dot.span.low), percent(dot.span.high)));
}

std::string output_words(const Dot& dot) {
    if (dot.span.high == 1) return counted(dot.count, "case") + " got the same output every time.";
    return fmt::format("{} got {} different outputs.", counted(dot.count, "case"),
                       span_words(fmt::format("{}", dot.span.low), fmt::format("{}", dot.span.high)));
}

std::string spread_words(const Dot& dot) {
    if (dot.span.high == equal_place)
        return counted(dot.count, "case") + " got the same logprobs every time.";
    const auto size = [](double place) {
        return fmt::format("{}{:.2g}", place == smallest_place ? "≤" : "", std::pow(10, place));
    };
    return fmt::format("On {}, a token's logprob moved by {} between repeats.", counted(dot.count, "case"),
                       span_words(size(dot.span.low), size(dot.span.high)));
}

std::vector<Dot> as_baseline(std::vector<Dot> dots) {
    for (Dot& dot : dots) dot.meaning.insert(0, "In the baseline: ");
    return dots;
}

std::string gate_and_p10_words(Metric gate, Metric p10, RateKind kind) {
    return (p10 ? " p10: nine rollouts in ten " + hit_verb(kind) + " at least " + percent(p10) +
                      " of the cases."
                : "") +
           (gate ? " The gate asks for " + percent(gate) + "." : "");
}

std::string key_of(const LaneData& data) {
    const auto any = [&](auto has) { return std::ranges::any_of(data.lanes, has); };
    std::string key;
    if (any([](const Lane& lane) { return lane.whisker.has_value(); }))
        key += "  ⊢⊣\u00a095%\u00a0for\u00a0a\u00a0rerun";
    if (any([](const Lane& lane) { return lane.p10.has_value(); })) key += "  ▲\u00a0p10";
    if (any([](const Lane& lane) { return lane.gate.has_value(); })) key += "  ┆\u00a0gate";
    if (any([](const Lane& lane) { return lane.baseline || !lane.baseline_dots.empty(); }))
        key += "  ◇\u00a0baseline";
    return key;
}

std::vector<double> places_on(const EvalResult& result, const RouteResult& route, Distribution kind) {
    std::vector<double> places;
    for (const CaseResult& each : result.cases) {
        if (const Metric place = place_of(each.routes[&route - result.routes.data()], kind))
            places.push_back(*place);
    }
    return places;
}

std::string spread_note(const RouteResult& route) {
    if (!route.logprobs || route.logprobs->cases_compared == 0) return "no logprobs to compare";
    return route.logprobs->cases_moved == 0 ? "all equal"
                                            : fmt::format("up to {:.2g}", route.logprobs->largest_spread);
}

Axis output_axis(const OpenedRun& run, int eval) {
    int most = 4;
    for (const EvalResult* result :
         {&run.analysis->evals[eval], run.baseline ? run.baseline->eval(eval) : nullptr}) {
        for (std::size_t index = 0; result != nullptr && index < result->cases.size(); ++index) {
            for (const CaseOnRoute& cell : result->cases[index].routes) most = std::max(most, cell.variants);
        }
    }
    return even_axis("Distinct outputs of a case", {1, double(most)}, std::ceil(most / 9.0), 1, "");
}

LaneData case_lanes(const OpenedRun& run, int eval, Distribution kind) {
    const EvalResult& result = run.analysis->evals[eval];
    const bool by_output = kind == Distribution::DistinctOutputs;
    LaneData data =
        by_output ? LaneData{"Cases by their number of distinct outputs.", output_axis(run, eval)}
                  : LaneData{"Cases by how far a logprob moved between repeats.",
                             {"Largest move of a logprob (log10)",
                              {{equal_place, "equal"}, {smallest_place, "≤0.0001"}, {-2, "0.01"}, {0, "1"}},
                              {equal_place - 0.6, 1.4}}};
    const DotWords words = by_output ? output_words : spread_words;
    for (const RouteResult* each : in_lane_order(result)) {
        const RouteResult& route = *each;
        Lane& lane = data.lanes.emplace_back(route_lane(*run.analysis->suite, route.route));
        lane.dots = bin(places_on(result, route, kind), data.axis, words);
        lane.note = by_output ? route_state(result, route) : spread_note(route);
        lane.meaning = by_output
                           ? "Each dot counts the cases that got so many different outputs on this route."
                           : "Each dot counts the cases on which the same token, after the same text, got "
                             "logprobs so far apart. They move before the text does.";
        if (const RouteResult* was = run.baseline ? run.baseline->route(eval, route.route) : nullptr)
            lane.baseline_dots =
                as_baseline(bin(places_on(*run.baseline->eval(eval), *was, kind), data.axis, words));
    }
    data.caption += key_of(data);
    return data;
}

void describe_rate(const RouteResult& route, RateKind kind, Lane& lane) {
    const Rate& rate = route.rate(kind);
    lane.bar = rate.mean;
    lane.whisker = rate.rerun;
    lane.gate = rate.gate;
    lane.p10 = rate.p10;
    const bool of_passes = kind == RateKind::PassRate;
    std::string words = rate.mean
                            ? fmt::format("{} of {} {}.", rate.hits, rate.replies,
                                          of_passes ? "scored replies passed"
                                                    : "replies agreed with their case's usual reply")
                            : (of_passes ? "No reply has been scored." : "No case has been answered twice.");
    for (const auto& [interval, what] :
         {std::pair{rate.rerun, "a rerun of these cases"}, {rate.new_cases, "new cases like these"}}) {
        if (interval)
            words += fmt::format(" For {}, the 95% interval is {} to {}.", what, percent(interval->low),
                                 percent(interval->high));
    }
    lane.meaning = words + gate_and_p10_words(rate.gate, rate.p10, kind);
    if (route.verdict != Verdict::Pass && route.verdict != Verdict::Fail) return;
    lane.note = route.verdict == Verdict::Pass ? " ✓" : " ✗";
    lane.note_colour = tone::of_verdict(route.verdict);
}

/// That of the run that is open beside this one, or else of the baseline that this one was held to.
const Rate* baseline_rate(const OpenedRun& run, int eval, const RouteResult& route, RateKind kind) {
    if (const RouteResult* was = run.baseline ? run.baseline->route(eval, route.route) : nullptr)
        return &was->rate(kind);
    return route.against_baseline && kind == run.analysis->suite->evals[eval].main_rate()
               ? &route.against_baseline->before
               : nullptr;
}

void add_baseline(const OpenedRun& run, int eval, const RouteResult& route, RateKind kind, Lane& lane) {
    if (const Rate* was = baseline_rate(run, eval, route, kind)) lane.baseline = was->mean;
    if (lane.baseline) lane.detail = "was " + percent(lane.baseline);
    if (const RouteComparison* compared = run.baseline ? run.baseline->compared(eval, route.route) : nullptr)
        lane.meaning +=
            " Against the baseline, on the cases that both have: " + comparison_sentence(*compared) + ".";
}

Lane part_lane(const std::string& name, int route, Metric rate, Metric baseline) {
    const std::string was = baseline ? "was " + percent(baseline) : "";
    return {.name = printable(name, 60),
            .detail = was,
            .colour = tone::of_route(route),
            .note = percent(rate),
            .note_colour = tone::ink,
            .meaning = percent(rate) + " of replies" + (baseline ? ", and it " + was : "") + ".",
            .bar = rate,
            .baseline = baseline};
}

void zoom(LaneData& data) {
    double low = 1;
    double high = 0;
    for (const Lane& lane : data.lanes) {
        for (const Metric value : {lane.bar, lane.baseline, lane.gate, lane.p10,
                                   lane.whisker ? Metric(lane.whisker->low) : Metric(),
                                   lane.whisker ? Metric(lane.whisker->high) : Metric()}) {
            low = std::min(low, value.value_or(low));
            high = std::max(high, value.value_or(high));
        }
    }
    data.axis = fitted_share_axis(data.axis.title, low, high);
    data.zoomed = true;
    data.caption = "Zoomed to " + data.axis.ticks.front().label + "–" + data.axis.ticks.back().label +
                   "; every case still counts.";
}

}  // namespace

LaneData rate_lanes(const std::vector<RateLane>& lanes, RateKind kind, Interval reach) {
    auto [low, high] = reach;
    for (const RateLane& lane : lanes) {
        for (const std::vector<double>* rates : {&lane.rates, &lane.baseline_rates}) {
            for (const double rate : *rates) {
                low = std::min(low, rate);
                high = std::max(high, rate);
            }
        }
    }
    LaneData data{"Rollouts by their " + lower_case(rate_title(kind)) + ".",
                  fitted_share_axis(rate_title(kind) + " of a rollout", low, high)};
    for (const RateLane& lane : lanes) {
        data.lanes.push_back(
            {.name = printable(lane.name, 60),
             .colour = tone::of_route(lane.route),
             .note = lane.note,
             .meaning = "A rollout is one pass over all cases. Each dot counts those with that rate." +
                        gate_and_p10_words(lane.gate, lane.p10, kind),
             .route = lane.route,
             .dots = bin(lane.rates, data.axis, std::bind_front(rollout_words, kind)),
             .baseline_dots =
                 as_baseline(bin(lane.baseline_rates, data.axis, std::bind_front(rollout_words, kind))),
             .gate = lane.gate,
             .p10 = lane.p10});
    }
    data.caption += key_of(data);
    return data;
}

RateLane rate_lane(const OpenedRun& run, int eval, const RouteResult& route, RateKind kind) {
    const Rate& rate = route.rate(kind);
    const Rate* was = baseline_rate(run, eval, route, kind);
    return {run.analysis->suite->routes[route.route].name,
            route.route,
            rate.per_rollout,
            was != nullptr ? was->per_rollout : std::vector<double>(),
            rate.p10 ? "p10 " + percent(rate.p10) + ", worst " + percent(rate.worst) : "no whole rollout",
            rate.gate,
            rate.p10};
}

LaneData comparison_lanes(const std::vector<EvalComparison>& evals, const Suite& suite) {
    const auto has_passes = [](const EvalComparison& eval) {
        return !eval.routes.empty() && !eval.routes[0].answers;
    };
    const RateKind kind = std::ranges::any_of(evals, has_passes) ? RateKind::PassRate : RateKind::Agreement;
    std::vector<RateLane> lanes;
    for (const EvalComparison& eval : evals) {
        for (const RouteComparison& route : eval.routes) {
            const OldAndNew<Metric> rates =
                route.answers ? OldAndNew<Metric>{route.answers->before.mean, route.answers->after.mean}
                              : route.pass_rate;
            // One axis shows one rate.
            if (!rates.after || route.answers.has_value() != (kind == RateKind::Agreement)) continue;
            const auto place =
                std::ranges::find(suite.routes, route.name, &Route::name) - suite.routes.begin();
            lanes.push_back({evals.size() > 1 ? eval.name + ", " + route.name : route.name,
                             static_cast<int>(place), route.per_rollout.after, route.per_rollout.before,
                             percent(rates.before) + " → " + percent(rates.after)});
        }
    }
    return lanes.empty() ? LaneData{"No rates can be compared."} : rate_lanes(lanes, kind);
}

Metric place_of(const CaseOnRoute& cell, Distribution kind) {
    if (kind == Distribution::DistinctOutputs) return cell.ok >= 2 ? Metric(cell.variants) : Metric();
    if (!cell.logprob_spread) return std::nullopt;
    return *cell.logprob_spread == 0 ? equal_place
                                     : std::clamp(std::log10(*cell.logprob_spread), smallest_place, 1.0);
}

LaneData distribution_lanes(const OpenedRun& run, int eval, Distribution kind, RateKind rate) {
    if (kind != Distribution::RolloutRates) return case_lanes(run, eval, kind);
    std::vector<RateLane> lanes;
    double lowest = 1;
    double highest = 0;
    for (const RouteResult* each : in_lane_order(run.analysis->evals[eval])) {
        const RouteResult& route = *each;
        lanes.push_back(rate_lane(run, eval, route, rate));
        lowest = std::min(lowest, route.rate(rate).gate.value_or(1));
        highest = std::max(highest, route.rate(rate).gate.value_or(0));
    }
    return rate_lanes(lanes, rate, {lowest, highest});
}

LaneData route_rate_lanes(const OpenedRun& run, int eval, RateKind kind, bool zoomed) {
    const Suite& suite = *run.analysis->suite;
    LaneData data{suite.evals[eval].gates(kind).empty() ? "No gate is set." : "",
                  share_axis(rate_title(kind))};
    for (const RouteResult* each : in_lane_order(run.analysis->evals[eval])) {
        const RouteResult& route = *each;
        Lane& lane = data.lanes.emplace_back(route_lane(suite, route.route));
        lane.detail = printable(suite.routes[route.route].region, 60);
        lane.note_colour = tone::ink;
        describe_rate(route, kind, lane);
        add_baseline(run, eval, route, kind, lane);
        lane.note.insert(0, percent(lane.bar));
        if (!route.stopped.empty()) {
            lane.note = lane.bar ? "stopped at " + lane.note : "stopped";
            lane.note_colour = tone::bad;
        }
    }
    if (zoomed) zoom(data);
    data.caption = std::string(trim(data.caption + key_of(data)));
    return data;
}

LaneData field_lanes(const Suite& suite, const RouteResult& route) {
    LaneData data{route.fields.empty() ? "The replies are not JSON."
                                       : "Fields on " + suite.routes[route.route].name + ", the worst first.",
                  share_axis("Agreement")};
    for (const FieldResult& field : route.fields)
        data.lanes.push_back(part_lane(field.path, route.route, field.agreement, field.baseline));
    data.caption += key_of(data);
    return data;
}

LaneData slice_lanes(const Suite& suite, int route, const std::vector<Slice>& slices, RateKind kind) {
    LaneData data{slices.empty()
                      ? "This eval has none."
                      : rate_title(kind) + " on " + suite.routes[route].name + ", the worst first.",
                  share_axis(rate_title(kind))};
    for (const Slice& slice : slices) {
        Lane& lane = data.lanes.emplace_back(part_lane(slice.name, route, slice.rate(), slice.baseline));
        lane.meaning += " That is over " + counted(slice.cases, "case") + ".";
        if (!slice.became.empty()) lane.detail = "→ " + printable(slice.became[0].first, 40);
    }
    data.caption += key_of(data);
    return data;
}

LaneData arm_lanes(const Evidence& evidence, int route) {
    const std::string title = "Share of " + evidence.counted;
    LaneData data{title + ".", share_axis(title)};
    for (const Arm& arm : evidence.arms) {
        data.lanes.push_back(
            {.name = printable(arm.name, 70),
             .colour = tone::of_route(route),
             .note = fmt::format("{} of {}", arm.changed, arm.total),
             .note_colour = tone::ink,
             .meaning = fmt::format("{} of {} were {}.", arm.changed, arm.total, evidence.counted),
             .bar = arm.total > 0 ? Metric(double(arm.changed) / arm.total) : std::nullopt});
    }
    return data;
}

}  // namespace isoprobe
