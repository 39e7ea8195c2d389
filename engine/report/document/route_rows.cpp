#include "engine/report/document/route_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/report/document/attribution_sections.h"
#include "engine/report/document/cause_text.h"
#include "engine/report/document/headline.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

std::string cause_label(CauseKind kind) {
    return kind == CauseKind::NotObservable ? "unexplained" : replace_all(name_of(kind), "-", " ");
}

std::string grade_label(CauseKind kind, bool shown) {
    return shown ? "shown by experiment" : grade_of(kind, false);
}

Segment segment_of(const EvalResult& result, int route, const Attribution::Part& part) {
    const bool is_named = part.cause != CauseKind::NotObservable;
    Segment segment{cause_label(part.cause) + where_cause_lies(result, route, part.cause),
                    grade_label(part.cause, part.shown), part.share,
                    is_named ? Tone{Tone::Kind::Cause, static_cast<int>(part.cause)} : tone::muted,
                    part.shown};
    for (int index = 0; index < std::ssize(result.causes); ++index) {
        const Cause& cause = result.causes[index];
        const bool is_its_own = cause.concerns(route);
        if (cause.kind != part.cause || (!is_its_own && (segment.cause || !is_named))) continue;
        segment.cause = index;
        if (is_its_own) break;
    }
    segment.meaning = fmt::format(
        "{}: {} of its replies{}. {} Click for the evidence.", cause_title(part.cause), percent(part.share),
        part.new_share ? ", and " + percent(part.new_share) + " are new since the baseline" : "",
        grade_meaning({.kind = part.cause, .shown = part.shown}));
    return segment;
}

std::string attribution_detail(const EvalResult& result, const RankedRoute& ranked) {
    const Attribution& attribution = ranked.route->attribution;
    const auto graded = [&](CauseKind kind, bool shown) {
        return cause_label(kind) + where_cause_lies(result, ranked.route->route, kind) + " (" +
               grade_label(kind, shown) + ")";
    };
    if (ranked.cause != nullptr) {
        const bool is_largest = attribution.parts.empty() ||
                                attribution.parts[0].cause == ranked.cause->kind ||
                                attribution.parts[0].cause == CauseKind::NotObservable;
        return (is_largest ? "" : cause_label(attribution.parts[0].cause) + "; also ") +
               graded(ranked.cause->kind, ranked.cause->shown);
    }

    if (!attribution.unusual) return "nothing to compare";
    if (attribution.parts.empty()) return "every reply is the usual one";
    if (ranked.trouble == Trouble::None && ranked.route->held_baseline()) return "no change found";
    const Attribution::Part& largest = attribution.parts[0];
    if (largest.cause != CauseKind::NotObservable) return graded(largest.cause, largest.shown);
    return ranked.trouble == Trouble::None && ranked.route->verdict == Verdict::Pass ? "within its budget"
                                                                                     : "cause not known";
}

Axis attribution_axis(double most) {
    double step = 0.25;
    for (const double finer : {0.2, 0.1, 0.05}) step = most <= 5 * finer ? finer : step;
    // It reaches 20% at least, so that a little noise does not fill the chart.
    const double high = std::clamp(step * std::ceil(most / step - 1e-9), 0.2, 1.0);
    return even_axis("Replies that are not the usual one", {0, high}, step, 100, "%");
}

}  // namespace

std::vector<RouteRow> route_rows(const Analysis& analysis, int eval) {
    std::vector<RankedRoute> ranked = rank_routes(*analysis.suite, analysis.evals[eval]);
    if (analysis.state == RunState::Unfinished) std::ranges::sort(ranked, {}, &RankedRoute::route);
    std::vector<RouteRow> rows;
    rows.reserve(ranked.size());
    for (const RankedRoute& each : ranked) {
        const int route = each.route->route;
        rows.push_back(
            {each,
             {.name = printable(analysis.suite->routes[route].name, 60),
              .colour = tone::of_route(route),
              .route = route,
              .extra_lines = static_cast<int>(telling_backends(*each.route, most_sub_rows).size())}});
    }
    return rows;
}

LaneData attribution_lanes(const Analysis& analysis, int eval) {
    LaneData data{"Replies unlike the usual one, by cause"};
    double most = 0;
    for (const RouteRow& row : route_rows(analysis, eval)) {
        const Attribution& attribution = row.route().attribution;
        Lane& lane = data.lanes.emplace_back(row.lane);
        lane.detail = attribution_detail(analysis.evals[eval], row.ranked);
        lane.note = round_percent(attribution.unusual) +
                    (attribution.baseline ? ", was " + round_percent(attribution.baseline) : "");
        lane.note_colour = row.ranked.trouble == Trouble::None ? tone::muted : tone::ink;
        lane.meaning = percent(attribution.unusual) +
                       " of its replies are not their case's usual one. Click for what was found and tried.";
        for (const Attribution::Part& part : attribution.parts)
            lane.segments.push_back(segment_of(analysis.evals[eval], row.route().route, part));
        most = std::max(most, attribution.unusual.value_or(0));
    }
    data.axis = attribution_axis(most);
    return data;
}

}  // namespace isoprobe
