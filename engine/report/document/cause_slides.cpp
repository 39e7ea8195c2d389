#include "engine/report/document/cause_slides.h"

#include <algorithm>
#include <map>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/cause_text.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/report/document/lane_data.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_cause_slides = 6;

struct Finding {
    const Analysis* run;
    const EvalResult* result;
    const Cause* cause;

    std::vector<std::string> routes() const { return route_names(*run->suite, cause->routes); }
    const std::string& eval() const { return run->suite->evals[result->eval].name; }
    bool is_about_the_same(const Finding& other) const {
        return eval() == other.eval() && routes() == other.routes();
    }
    bool is_like(const Finding& other) const {
        return cause->kind == other.cause->kind && is_about_the_same(other);
    }
    std::string title() const { return printable(join(routes()), 80) + ": " + cause_title(cause->kind); }
};

std::vector<Finding> findings_in(const Analysis* run) {
    std::vector<Finding> findings;
    for (std::size_t eval = 0; run != nullptr && eval < run->evals.size(); ++eval) {
        for (const Cause& cause : run->evals[eval].causes)
            findings.push_back({run, &run->evals[eval], &cause});
    }
    return findings;
}

/// The diagnosis's, and those of the bad run that it does not supersede. One that asked differently
/// supersedes nothing.
std::vector<Finding> findings_of(const Incident& incident) {
    std::vector<Finding> findings = findings_in(incident.diagnosis.analysis.get());
    const auto diagnosed = std::ssize(findings);
    for (const Finding& own : findings_in(incident.bad.analysis.get())) {
        const bool superseded =
            incident.diagnosis_fits &&
            std::any_of(findings.begin(), findings.begin() + diagnosed, [&](const Finding& found) {
                return found.is_like(own) ||
                       (own.cause->kind == CauseKind::NotObservable && found.is_about_the_same(own) &&
                        found.cause->kind != CauseKind::FormatOnly);
            });
        if (!superseded) findings.push_back(own);
    }
    std::ranges::stable_sort(findings, {}, [](const Finding& each) {
        return std::pair(!each.cause->shown, each.cause->kind == CauseKind::NotObservable);
    });
    return findings;
}

bool was_in_the_good_run(const Incident& incident, const Finding& finding) {
    return incident.bad.baseline &&
           std::ranges::any_of(findings_in(&incident.bad.baseline->analysis()), [&](const Finding& earlier) {
               return earlier.is_like(finding) ||
                      (earlier.is_about_the_same(finding) && earlier.cause->kind == CauseKind::NotObservable);
           });
}

bool is_of_other_settings(const Incident& incident, const Finding& finding) {
    return finding.run == incident.diagnosis.analysis.get() && !incident.diagnosis_fits;
}

std::string with_grade(const Incident& incident, const Finding& finding) {
    return finding.title() + " (" + grade_of(*finding.cause) +
           (is_of_other_settings(incident, finding) ? ", under other settings" : "") +
           (was_in_the_good_run(incident, finding) ? "; the good run diverged there too" : "") + ")";
}

/// Colours go by the bad run's routes, of which a diagnosis may have only some.
int place_in_bad_run(const Incident& incident, const Finding& finding) {
    const std::vector<Route>& routes = incident.bad.analysis->suite->routes;
    return static_cast<int>(std::ranges::find(routes, finding.routes()[0], &Route::name) - routes.begin());
}

/// Routes that were given up or lack many replies, each once, with what their provider said.
std::vector<Note> route_faults(const Incident& incident) {
    const Analysis& bad = *incident.bad.analysis;
    std::map<int, Note> faults;
    for (const EvalResult& result : bad.evals) {
        for (const RouteResult& route : result.routes) {
            if (route.stopped.empty() && !is_over_missing_limit(route.errors, route.planned)) continue;
            const auto commonest = std::ranges::max_element(route.error_messages, {},
                                                            &std::pair<const std::string, int>::second);
            const std::string reason = route.stopped.empty() && commonest != route.error_messages.end()
                                           ? commonest->first
                                           : route.stopped;
            faults.try_emplace(route.route,
                               Note{bad.suite->routes[route.route].name +
                                        (route.stopped.empty() ? " failed to answer: " : " was stopped: "),
                                    printable(reason, 400) + ".", tone::bad, true});
        }
    }
    std::vector<Note> notes;
    notes.reserve(faults.size());
    for (const auto& [route, note] : faults) notes.push_back(note);
    return notes;
}

ReportSection slide_of(const Incident& incident, const Finding& finding) {
    const Cause& cause = *finding.cause;
    const Eval& eval = finding.run->suite->evals[finding.result->eval];
    ReportSection slide{
        "Cause: " + printable(name_of(cause.kind) + " on " + join(finding.routes()), 40) +
            (incident.bad.analysis->evals.size() > 1 ? ", in " + printable(eval.name, 20) : ""),
        printable(finding.title() + " (" + grade_of(cause) + ")."), cause.shown ? tone::bad : tone::doubt};
    if (!cause.detail.arms.empty())
        slide.chart = arm_lanes(cause.detail, place_in_bad_run(incident, finding));
    slide.body.write(cause.evidence);
    if (cause.detail.fork) write_fork(slide.body.paragraph(12), eval, *cause.detail.fork, 160);
    if (const KernelTrace* trace = trace_for(*finding.result, cause.routes[0], &cause))
        slide.body.paragraph(12).write(trace_sentence(eval, *trace));
    if (was_in_the_good_run(incident, finding))
        slide.body.note({"Perhaps not new. ",
                         "The good run diverged there too, so this may not be what changed.", tone::doubt,
                         true});
    if (is_of_other_settings(incident, finding))
        slide.body.note({"Under other settings. ",
                         "The diagnosis did not ask as the bad run did, so this may not hold for it.",
                         tone::doubt, true});
    slide.body.remark(grade_meaning(cause) + " From the " +
                      (finding.run->design.experiments ? "diagnosis" : "bad run") + " of " +
                      format_time(finding.run->created_us) + ", in " + eval.name + ".");
    return slide;
}

}  // namespace

std::vector<Change> changes_between(const Incident& incident) {
    std::vector<Change> changes;
    if (!incident.bad.baseline) return changes;
    for (const EvalComparison& eval : incident.bad.baseline->comparison().evals) {
        for (const Change& change : eval.changes) {
            if (std::ranges::count(changes, change) == 0) changes.push_back(change);
        }
    }
    const Suite& was = *incident.bad.baseline->analysis().suite;
    const Suite& now = *incident.bad.analysis->suite;
    if (was.function != now.function)
        changes.insert(changes.begin(), {"function", "function: " + was.function + " → " + now.function});
    for (const std::string& eval : incident.bad.baseline->comparison().unmatched_evals)
        changes.push_back({"eval", (std::ranges::count(now.evals, eval, &Eval::name) > 0 ? "new eval: "
                                                                                         : "removed eval: ") +
                                       eval});
    return changes;
}

std::string cause_summary(const Incident& incident) {
    std::vector<std::string> parts;
    for (const Note& fault : route_faults(incident)) parts.push_back(fault.lead + start_of(fault.text, 80));
    for (const Finding& finding : findings_of(incident)) {
        if (const std::string part = with_grade(incident, finding); std::ranges::count(parts, part) == 0)
            parts.push_back(part);
    }
    return parts.empty() ? "none is known." : printable(join(parts, "; "), 500) + ".";
}

std::vector<ReportSection> cause_slides(const Incident& incident) {
    const std::vector<Finding> findings = findings_of(incident);
    std::vector<ReportSection> slides;
    for (std::size_t index = 0; index < findings.size(); ++index) {
        if (index < most_cause_slides) slides.push_back(slide_of(incident, findings[index]));
        if (index == most_cause_slides)
            slides.push_back({"Further findings",
                              counted(std::ssize(findings) - most_cause_slides, "more finding") + "."});
        if (index >= most_cause_slides)
            slides.back().body.note({"• ", with_grade(incident, findings[index])});
    }
    if (const std::vector<Note> faults = route_faults(incident); !faults.empty()) {
        slides.insert(slides.begin(),
                      {"Cause: missing replies", "Replies are missing. That is no fault of the model's.",
                       tone::bad, StyledText(faults)});
    }
    if (!slides.empty()) return slides;
    const bool all_judged = std::ranges::all_of(incident.bad.analysis->evals,
                                                [](const EvalResult& each) { return each.unknown.empty(); });
    slides.push_back(
        {"The cause",
         all_judged
             ? "No cause is known: no route was seen to vary, or to differ from another."
             : "No cause is known. There are too few outputs to tell whether each route repeats itself."});
    if (!changes_between(incident).empty())
        slides[0].body.remark("The changes between the two runs are candidates. None was tested on its own.");
    return slides;
}

ReportSection remedy_slide(const Incident& incident) {
    ReportSection slide{"The remedy", "Nothing that was found calls for one."};
    if (!route_faults(incident).empty()) {
        slide.body.note({"Missing replies", "", tone::ink, true}).paragraph(2);
        slide.body.write(
            "Fix what the route's error names, check it with Test route or `isoprobe doctor`, and resume "
            "the run.");
    }
    std::vector<std::string> said;
    for (const Finding& finding : findings_of(incident)) {
        if (std::ranges::count(said, finding.title()) > 0) continue;
        said.push_back(finding.title());
        slide.body.note({with_grade(incident, finding), "", tone::ink, true})
            .paragraph(2)
            .write(finding.cause->remedy);
    }
    const bool regressed =
        incident.bad.baseline && incident.bad.baseline->comparison().verdict() == Verdict::Fail;
    if (regressed && !changes_between(incident).empty()) {
        slide.body.note({"Since the good run", "", tone::ink, true}).paragraph(2);
        slide.body.write("Undo the listed changes one at a time, and run again after each.");
    }
    if (!slide.body.empty()) {
        slide.headline = "Apply these, and run again to confirm.";
    } else if (regressed || incident.bad.analysis->verdict() > Verdict::Pass) {
        slide.headline = "None is known. Start from the gate's reasons and the failing cases.";
    }
    return slide;
}

}  // namespace isoprobe
