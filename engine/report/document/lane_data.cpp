#include "engine/report/document/lane_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/report/document/agreement_sections.h"
#include "engine/report/document/attribution_sections.h"
#include "engine/report/document/comparison_report.h"
#include "engine/report/document/headline.h"
#include "engine/report/document/histogram.h"
#include "engine/report/document/route_rows.h"
#include "engine/report/document/wording.h"
#include "engine/workflows/baseline_run.h"

namespace isoprobe {
namespace {

// A log axis has no place for "equal in every bit", so that gets a tick of its own.
constexpr double equal_place = -6;
constexpr double smallest_place = -4;

using BinWords = std::function<std::string(const Bin&)>;

std::vector<Bin> described(std::vector<Bin> bins, const BinWords& words) {
    for (Bin& bin : bins) bin.meaning = words(bin);
    return bins;
}

std::string span_words(const std::string& low, const std::string& high) {
    return low == high ? low : low + " to " + high;
}

std::string hit_verb(RateKind kind) {
    return kind == RateKind::PassRate ? "passed" : "agreed on";
}

std::string rollout_words(RateKind kind, const Bin& bin) {
    return fmt::format("{} {} {} of the cases.", counted(bin.count, "rollout"), hit_verb(kind),
                       span_words(percent(bin.span.low), percent(bin.span.high)));
}

std::string output_words(const Bin& bin) {
    if (bin.span.high == 1) return counted(bin.count, "case") + " got the same output every time.";
    return fmt::format("{} got {} different outputs.", counted(bin.count, "case"),
                       span_words(fmt::format("{}", bin.span.low), fmt::format("{}", bin.span.high)));
}

std::string spread_words(const Bin& bin) {
    if (bin.span.high == equal_place)
        return counted(bin.count, "case") + " got the same logprobs every time.";
    const auto size = [](double place) {
        return fmt::format("{}{:.2g}", place == smallest_place ? "≤" : "", std::pow(10, place));
    };
    return fmt::format("On {}, a token's logprob moved by {} between repeats.", counted(bin.count, "case"),
                       span_words(size(bin.span.low), size(bin.span.high)));
}

std::vector<Bin> as_baseline(std::vector<Bin> bins) {
    for (Bin& bin : bins) bin.meaning.insert(0, "In the baseline: ");
    return bins;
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
    if (any([](const Lane& lane) { return lane.whisker.has_value(); })) key += "  ⊢⊣\u00a095%\u00a0interval";
    if (any([](const Lane& lane) { return lane.p10.has_value(); })) key += "  ▲\u00a0p10";
    if (any([](const Lane& lane) { return lane.baseline.has_value(); })) key += "  ◇\u00a0baseline";
    if (any([](const Lane& lane) { return !lane.baseline_bins.empty(); })) key += "  grey:\u00a0baseline";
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
    const BinWords words = by_output ? output_words : spread_words;
    const double step = by_output ? 1 : 0.25;
    for (const RouteRow& row : route_rows(*run.analysis, eval)) {
        const RouteResult& route = row.route();
        Lane& lane = data.lanes.emplace_back(row.lane);
        lane.bins = described(histogram(places_on(result, route, kind), data.axis, step), words);
        lane.note = by_output ? route_state(result, route) : spread_note(route);
        lane.meaning = by_output
                           ? "Each bar counts the cases that got so many different outputs on this route."
                           : "Each bar counts the cases on which the same token, after the same text, got "
                             "logprobs so far apart. They move before the text does.";
        if (const RouteResult* was = run.baseline ? run.baseline->route(eval, route.route) : nullptr)
            lane.baseline_bins = as_baseline(described(
                histogram(places_on(*run.baseline->eval(eval), *was, kind), data.axis, step), words));
    }
    data.caption += key_of(data);
    return data;
}

void describe_rate(const RouteResult& route, RateKind kind, Lane& lane) {
    const Rate& rate = route.rate(kind);
    lane.bar = rate.mean;
    lane.whisker = rate.on_dataset;
    lane.gate = rate.gate;
    const bool of_passes = kind == RateKind::PassRate;
    std::string words = rate.mean
                            ? fmt::format("{} of {} {}.", rate.hits, rate.replies,
                                          of_passes ? "scored replies passed"
                                                    : "replies agreed with their case's usual reply")
                            : (of_passes ? "No reply has been scored." : "No case has been answered twice.");
    for (const auto& [interval, what] : {std::pair{rate.on_dataset, "its true rate on these cases"},
                                         {rate.new_cases, "new cases like these"}}) {
        if (interval)
            words += fmt::format(" For {}, the 95% interval is {} to {}.", what, percent(interval->low),
                                 percent(interval->high));
    }
    lane.meaning = words + gate_and_p10_words(rate.gate, rate.p10, kind);
}

void mark_standing(const RankedRoute& ranked, Lane& lane) {
    if (ranked.trouble >= Trouble::Divergent) {
        if (ranked.before && ranked.route->verdict != Verdict::Fail) lane.note += ", fell";
        if (ranked.is_divergent &&
            (ranked.trouble == Trouble::Divergent || ranked.kind == RateKind::Agreement))
            lane.note += ranked.route->stability == Stability::Varying ? ", varies" : ", differs";
        lane.note += " ✗";
        lane.note_colour = tone::bad;
    } else if (ranked.trouble == Trouble::Unchecked) {
        lane.note += " ?";
        lane.note_colour = tone::doubt;
    } else if (ranked.held_its_checks) {
        lane.note += " ✓";
        lane.note_colour = tone::good;
    }
}

void add_backends(const RouteResult& route, RateKind kind, Lane& lane) {
    for (const BackendResult* backend : telling_backends(route, most_sub_rows)) {
        const bool of_passes = kind == RateKind::PassRate;
        // A backend that merely gets the hard cases has a lower rate too.
        const bool splits = std::ranges::any_of(route.splits, [&](const AttributeSplit& split) {
            return std::ranges::count(split.detail.attributes, backend->attribute) > 0;
        });
        if (const Metric rate = of_passes ? backend->pass_rate : backend->agreement)
            lane.sub_rows.push_back(
                {fmt::format("{}{}: {} ({})", backend->is_new ? "new " : "", printable(backend->value, 24),
                             round_percent(rate),
                             splits ? round_percent(double(backend->replies) / route.ok) + " of traffic"
                                    : "no effect found"),
                 *rate, of_passes ? backend->pass_interval : backend->agreement_interval});
    }
}

/// On the cases that both runs have, where that is known.
const Rate* baseline_rate(const OpenedRun& run, int eval, const RouteResult& route, RateKind kind) {
    if (route.against_baseline && route.against_baseline->before.mean &&
        kind == run.analysis->suite->evals[eval].main_rate())
        return &route.against_baseline->before;
    const RouteResult* was = run.baseline ? run.baseline->route(eval, route.route) : nullptr;
    return was == nullptr ? nullptr : &was->rate(kind);
}

void add_baseline(const OpenedRun& run, int eval, const RouteResult& route, RateKind kind, Lane& lane) {
    if (const Rate* was = baseline_rate(run, eval, route, kind)) lane.baseline = was->mean;
    if (lane.baseline) lane.detail = "was " + round_percent(lane.baseline);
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

Axis axis_around_points(const LaneData& data, const std::string& title) {
    Interval reach{1, 0};
    const auto include = [&](Metric value, const std::optional<Interval>& whisker = {}) {
        if (value)
            reach = {std::min({reach.low, *value, whisker ? whisker->low : 1}),
                     std::max({reach.high, *value, whisker ? whisker->high : 0})};
    };
    for (const Lane& lane : data.lanes) {
        include(lane.bar, lane.whisker);
        include(lane.baseline);
        include(lane.gate);
        for (const SubRow& row : lane.sub_rows) include(row.value, row.whisker);
    }
    return fitted_share_axis(title, reach.low, reach.high);
}

std::string rollouts_note(const Rate& rate) {
    if (!rate.p10) return "no whole rollout";
    const auto [worst, best] = std::ranges::minmax(rate.per_rollout);
    if (worst == best && rate.per_rollout.size() > 1)
        return fmt::format("all {} rollouts at {}", rate.per_rollout.size(), round_percent(worst, rate.gate));
    return "p10 " + round_percent(rate.p10, rate.gate) + ", worst " + round_percent(worst, rate.gate);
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
    LaneData data{rate_title(kind) + " of each rollout.",
                  fitted_share_axis(rate_title(kind) + " of a rollout", low, high)};
    for (const RateLane& lane : lanes) {
        const auto bins_of = [&](const std::vector<double>& rates) {
            return described(histogram(rates, data.axis, 1.0 / std::max(1, lane.cases), lane.gate),
                             std::bind_front(rollout_words, kind));
        };
        data.lanes.push_back(
            {.name = printable(lane.name, 60),
             .colour = tone::of_route(lane.route),
             .note = lane.note,
             .meaning = "A rollout is one pass over all cases. Each bar counts those with that rate." +
                        gate_and_p10_words(lane.gate, lane.p10, kind),
             .route = lane.route,
             .bins = bins_of(lane.rates),
             .baseline_bins = as_baseline(bins_of(lane.baseline_rates)),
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
            rollouts_note(rate),
            rate.gate,
            rate.p10,
            rate.cases};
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
                             static_cast<int>(place),
                             route.per_rollout.after,
                             route.per_rollout.before,
                             percent(rates.before) + " → " + percent(rates.after),
                             {},
                             {},
                             route.cases});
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
    const std::vector<RouteRow> rows = route_rows(*run.analysis, eval);
    for (const RouteRow& row : rows) {
        lanes.push_back(rate_lane(run, eval, row.route(), rate));
        lowest = std::min(lowest, row.route().rate(rate).gate.value_or(1));
        highest = std::max(highest, row.route().rate(rate).gate.value_or(0));
    }
    LaneData data = rate_lanes(lanes, rate, {lowest, highest});
    for (std::size_t row = 0; row < rows.size(); ++row) {
        data.lanes[row].extra_lines = rows[row].lane.extra_lines;
        data.lanes[row].detail = printable(run.analysis->suite->routes[rows[row].route().route].region, 60);
    }
    return data;
}

LaneData route_rate_lanes(const OpenedRun& run, int eval, RateKind kind) {
    const Suite& suite = *run.analysis->suite;
    LaneData data{.caption = kind == RateKind::PassRate ? "Right replies." : "Usual replies.",
                  .has_points = true};
    for (const RouteRow& row : route_rows(*run.analysis, eval)) {
        const RouteResult& route = row.route();
        Lane& lane = data.lanes.emplace_back(row.lane);
        lane.detail = printable(suite.routes[route.route].region, 60);
        describe_rate(route, kind, lane);
        add_baseline(run, eval, route, kind, lane);
        add_backends(route, kind, lane);
        lane.note = round_percent(lane.bar, lane.gate);
        lane.note_colour = tone::ink;
        if (run.analysis->state != RunState::Unfinished) mark_standing(row.ranked, lane);
        if (!route.stopped.empty()) {
            lane.note = lane.bar ? "stopped at " + lane.note : "stopped";
            lane.note_colour = tone::bad;
        }
    }
    data.axis = axis_around_points(data, rate_title(kind));
    data.caption += key_of(data);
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
