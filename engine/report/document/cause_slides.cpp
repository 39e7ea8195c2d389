// The part of a review that names causes and remedies. It never says more than their grades do.
#include <algorithm>

#include "engine/base/text.h"
#include "engine/report/document/attribution_sections.h"
#include "engine/report/document/cause_text.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/report/document/lane_data.h"
#include "engine/report/document/route_rows.h"
#include "engine/report/document/story.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_cause_slides = 2;
constexpr std::size_t most_remedies = 4;

/// The named cause, or else the finding that says what is known of the rest.
const Cause* finding_for(const TroubledRoute& troubled) {
    if (troubled.ranked.cause != nullptr || troubled.ranked.trouble == Trouble::Unchecked ||
        troubled.ranked.always_wrong > 0)
        return troubled.ranked.cause;
    return unexplained_on(*troubled.result, troubled.ranked.route->route);
}

/// One for each kind of cause, under the names of all the routes that have it.
std::vector<TroubledRoute> by_cause(const Story& story) {
    std::vector<TroubledRoute> firsts;
    std::vector<std::vector<std::string>> names;
    const auto kind_of = [&](const TroubledRoute& each) {
        return std::tuple(each.result, each.ranked.trouble == Trouble::Unchecked,
                          each.ranked.always_wrong > 0,
                          each.ranked.cause == nullptr
                              ? ""
                              : each.ranked.cause->remedy + cause_sentence(story.suite, each.ranked));
    };
    for (const TroubledRoute& each : story.troubled) {
        const auto place = std::ranges::find(firsts, kind_of(each), kind_of) - firsts.begin();
        if (place == std::ssize(firsts)) {
            firsts.push_back(each);
            names.emplace_back();
        }
        names[place].push_back(each.name);
    }
    for (std::size_t place = 0; place < firsts.size(); ++place)
        firsts[place].name = printable(list_in_words(names[place]), 100);
    return firsts;
}

ReportSection missing_replies_slide(const TroubledRoute& troubled) {
    const RouteResult& route = *troubled.ranked.route;
    const auto commonest =
        std::ranges::max_element(route.error_messages, {}, &std::pair<const std::string, int>::second);
    const bool has_fault = !route.stopped.empty() || commonest != route.error_messages.end();
    ReportSection slide{
        "Why: " + troubled.name,
        has_fault ? "Replies are missing. That is no fault of the model's." : "A check could not be made.",
        tone::doubt};
    slide.body.note(
        {troubled.ranked.check->route + " ", printable(troubled.ranked.check->reason, 400) + "."});
    if (has_fault)
        slide.body.note({troubled.ranked.check->route +
                             (route.stopped.empty() ? " failed to answer: " : " was stopped: "),
                         printable(route.stopped.empty() ? commonest->first : route.stopped, 400) + ".",
                         tone::bad, true});
    return slide;
}

LaneData evidence_chart(const Story& story, const TroubledRoute& troubled, const Cause* cause) {
    const int route = troubled.ranked.route->route;
    if (cause != nullptr && !cause->detail.arms.empty()) return arm_lanes(cause->detail, route);
    // Steadily wrong answers are the usual ones, so the attribution would not show them.
    LaneData data = cause == nullptr && troubled.ranked.always_wrong > 0
                        ? route_rate_lanes(story.incident.bad, troubled.result->eval, RateKind::PassRate)
                        : attribution_lanes(story.bad, troubled.result->eval);
    data.lanes.resize(std::min<std::size_t>(data.lanes.size(), 5));
    for (Lane& lane : data.lanes) lane.extra_lines = static_cast<int>(lane.sub_rows.size());
    return data;
}

ReportSection why_slide(const Story& story, const TroubledRoute& troubled) {
    const Cause* cause = finding_for(troubled);
    if (cause == nullptr && troubled.ranked.trouble == Trouble::Unchecked)
        return missing_replies_slide(troubled);
    const int route = troubled.ranked.route->route;
    ReportSection slide{"Why: " + troubled.name,
                        cause_sentence(story.suite, troubled.ranked),
                        tone::ink,
                        {},
                        evidence_chart(story, troubled, cause)};
    if (cause != nullptr) {
        slide.body.add_paragraph(printable(cause->evidence, 700));
        slide.body.add_paragraph(share_sentence(story.suite, *cause));
        if (const KernelTrace* trace = trace_for(*troubled.result, route, cause))
            slide.body.add_paragraph(trace_sentence(story.suite.evals[troubled.result->eval], *trace));
    }
    for (const Cause& other : troubled.result->causes) {
        if (&other != cause && other.kind != CauseKind::NotObservable && !is_old_noise(other) &&
            other.concerns(route))
            slide.body.note({"Also: ",
                             cause_title(other.kind) + " (" + grade_of(other) + "). " +
                                 share_sentence(story.suite, other),
                             tone::ink, true});
    }
    if (cause != nullptr) slide.body.remark(grade_meaning(*cause));
    if (story.incident.diagnosis && !story.incident.bad.diagnosis)
        slide.body.note({"The diagnosis is left out. ",
                         "It did not ask as the bad run did, so it may not hold for it.", tone::doubt, true});
    return slide;
}

}  // namespace

std::vector<Slide> why_slides(const Story& story) {
    std::vector<Slide> slides;
    for (const TroubledRoute& each : by_cause(story)) {
        if (slides.size() < most_cause_slides) {
            slides.push_back({"why " + each.name, why_slide(story, each)});
        } else {
            slides.back().content.body.note({each.name + ": ",
                                             each.ranked.trouble == Trouble::Unchecked
                                                 ? each.ranked.check->reason + "."
                                                 : cause_sentence(story.suite, each.ranked),
                                             tone::ink, true});
        }
    }
    return slides;
}

ReportSection what_to_do_slide(const Story& story) {
    ReportSection slide{"What to do", headline_of(story.suite, story.worst).next_step};
    if (slide.headline.empty())
        slide.headline = story.bad.verdict() > Verdict::Pass ? "Supply what the gate lacks, and run again."
                                                             : "Nothing that was found calls for a change.";
    const std::vector<TroubledRoute> troubled = by_cause(story);
    for (const TroubledRoute& each : std::span(troubled).first(std::min(troubled.size(), most_remedies))) {
        const std::string step = each.ranked.cause != nullptr ? each.ranked.cause->remedy
                                                              : next_step_for(*each.result, each.ranked);
        if (!step.empty() && (step != slide.headline || troubled.size() > 1))
            slide.body.note({each.name + ": ", step, tone::ink, true});
    }
    for (const int route : story.bad.untested_fallbacks) {
        const std::vector<Check> checks = story.bad.checks();
        const auto check = std::ranges::find(checks, story.suite.routes[route].name, &Check::route);
        if (check != checks.end())
            slide.body.note({check->route + " ", check->reason + ".", tone::ink, true});
    }
    if (!troubled.empty())
        slide.body.note(
            {"Then ",
             std::string(story.bad.design.is_audit() ? "audit" : "run the eval") + " again to confirm it.",
             tone::ink, true});
    return slide;
}

}  // namespace isoprobe
