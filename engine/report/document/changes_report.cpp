#include "engine/report/document/changes_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/json_values.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/agreement_sections.h"

namespace isoprobe {
namespace {

std::string iso_time(std::int64_t time) {
    return format_time(time, "%FT%TZ");
}

std::string route_over_time(const WatchedSpan& span, const ChangesOverTime& found) {
    const auto is_its = [&](const auto& each) {
        return each.function == span.function && each.route == span.route;
    };
    std::string text;
    for (const DatedChange& change : found.changes) {
        if (is_its(change))
            text += paragraph("▶ " + dated_change_sentence(change), 2, 2) + paragraph(change.evidence, 4);
    }
    for (const UnsteadyTime& time : found.unsteady) {
        if (is_its(time))
            text += paragraph(fmt::format("Unsteady from {} to {}. {}", format_time(time.from),
                                          format_time(time.to), time.evidence),
                              2, 2);
    }
    if (text.empty())
        text = paragraph(span.could_show_change
                             ? "No change was found."
                             : "It has too few scores or repeated prompts to show a change in its replies.",
                         2);
    for (const RareReplies& rare : found.rare) {
        if (is_its(rare))
            text += paragraph(fmt::format("Rare: {} The first came at {}, and the last at {}.", rare.evidence,
                                          format_time(rare.first), format_time(rare.last)),
                              2, 2);
    }
    return paragraph(
               fmt::format("{} in {}: {} from {} to {}", printable(span.route), printable(span.function),
                           counted(static_cast<long long>(span.replies), "reply", "replies"),
                           format_time(span.from), format_time(span.to)),
               0, 2) +
           text;
}

double in_seconds(std::int64_t time) {
    return double(time) / 1e6;
}

Axis time_axis(double first, double last) {
    const double span = std::max(1.0, last - first);
    const char* format =
        span > 4 * 86'400 ? "%b %d" : (span > 12 * 3600 ? "%a %H:%M" : (span > 600 ? "%H:%M" : "%T"));
    Axis axis{"Time (UTC)", {}, {first - span * 0.06, first + span * 1.06}};
    for (const double part : {0.0, 0.5, 1.0}) {
        const std::string label = format_time(std::llround((first + part * span) * 1e6), format);
        if (axis.ticks.empty() || axis.ticks.back().label != label)
            axis.ticks.push_back({first + part * span, label});
    }
    return axis;
}

void add_run_points(const History& history, const HistoryEntry& entry, const Eval& eval,
                    const std::string& route, Curve& curve) {
    const auto add = [&](std::int64_t time, double rate) {
        curve.points.push_back({in_seconds(time), rate});
        curve.meanings.push_back(curve.name + ": " + percent(rate) + " at " + format_time(time) + ".");
    };
    const std::size_t before = curve.points.size();
    for (const PeriodRate& period : history.over_time.periods) {
        if (period.path == entry.path && period.route == route) add(period.time, period.rate);
    }
    for (const HistoryEntry::Rate& rate : entry.rates) {
        const Metric metric = eval.is_scored() ? rate.pass_rate : rate.agreement;
        if (curve.points.size() == before && (rate.eval == eval.name || entry.is_import) &&
            rate.route == route && metric)
            add(entry.created_us, *metric);
    }
}

}  // namespace

std::string dated_change_sentence(const DatedChange& change) {
    const bool is_at_once = format_time(change.time) == format_time(change.noticed);
    return fmt::format("{} changed {}at {}, which could be known {}.", printable(change.route),
                       change.is_of_behaviour ? "" : "what it reports ", format_time(change.time),
                       is_at_once ? "within that minute" : "by " + format_time(change.noticed));
}

std::string changes_over_time_text(const ChangesOverTime& found) {
    std::vector<std::string> sections;
    sections.reserve(found.routes.size() + found.notes.size());
    for (const WatchedSpan& span : found.routes) sections.push_back(route_over_time(span, found));
    for (const std::string& note : found.notes) sections.push_back(paragraph(note, 0));
    return join(sections, "\n");
}

std::string changes_over_time_json(const ChangesOverTime& found) {
    const auto of_route = [](const auto& each, const OrderedJson& more) {
        OrderedJson object{{"function", each.function}, {"route", each.route}};
        object.update(more);
        return object;
    };
    return dump(OrderedJson{{"schema", 1},
                            {"changes", list(found.changes,
                                             [&](const DatedChange& each) {
                                                 return of_route(each, {{"time", iso_time(each.time)},
                                                                        {"noticed", iso_time(each.noticed)},
                                                                        {"evidence", each.evidence},
                                                                        {"behaviour", each.is_of_behaviour}});
                                             })},
                            {"unsteady", list(found.unsteady,
                                              [&](const UnsteadyTime& each) {
                                                  return of_route(each, {{"from", iso_time(each.from)},
                                                                         {"to", iso_time(each.to)},
                                                                         {"evidence", each.evidence}});
                                              })},
                            {"rare", list(found.rare,
                                          [&](const RareReplies& each) {
                                              return of_route(each, {{"replies", each.replies},
                                                                     {"among", each.among},
                                                                     {"first", iso_time(each.first)},
                                                                     {"last", iso_time(each.last)},
                                                                     {"evidence", each.evidence}});
                                          })},
                            {"deploys", list(found.deploys,
                                             [](const Deploy& each) {
                                                 return OrderedJson{{"function", each.function},
                                                                    {"time", iso_time(each.time)},
                                                                    {"changed", each.what}};
                                             })},
                            {"routes", list(found.routes,
                                            [&](const WatchedSpan& each) {
                                                return of_route(each,
                                                                {{"replies", each.replies},
                                                                 {"from", iso_time(each.from)},
                                                                 {"to", iso_time(each.to)},
                                                                 {"enough_replies", each.could_show_change}});
                                            })},
                            {"notes", found.notes}}) +
           "\n";
}

CurveData timeline_curves(const History& history, const Suite& suite, int eval) {
    const std::string rate = rate_title(suite.evals[eval].main_rate());
    CurveData data{
        rate + " in " + printable(suite.evals[eval].name, 40) + " over time.", {}, {}, share_axis(rate)};
    std::vector<double> times;
    for (int route = 0; route < std::ssize(suite.routes); ++route) {
        Curve curve{printable(suite.routes[route].name, 30), tone::of_route(route), {}, route};
        for (const HistoryEntry& entry : history.entries)
            add_run_points(history, entry, suite.evals[eval], suite.routes[route].name, curve);
        for (const Point& point : curve.points) times.push_back(point.x);
        if (!curve.points.empty()) data.curves.push_back(std::move(curve));
    }
    if (times.empty()) return data;
    for (const Deploy& deploy : history.over_time.deploys)
        data.marks.push_back({"deploy", tone::muted, in_seconds(deploy.time), 2,
                              "The suite changed by " + format_time(deploy.time) + ": " + deploy.what + "."});
    for (const DatedChange& change : history.over_time.changes) {
        const bool is_felt = change.is_of_behaviour;
        data.marks.push_back({is_felt ? "change" : "fingerprint or model", is_felt ? tone::bad : tone::doubt,
                              in_seconds(change.time), is_felt ? 1 : 3,
                              dated_change_sentence(change) + " " + change.evidence});
    }
    for (const CurveMark& mark : data.marks) times.push_back(mark.at);
    data.across = time_axis(std::ranges::min(times), std::ranges::max(times));
    return data;
}

}  // namespace isoprobe
