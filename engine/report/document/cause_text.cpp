#include "engine/report/document/cause_text.h"

#include <algorithm>
#include <numeric>

#include "engine/base/text.h"
#include "engine/report/document/agreement_sections.h"
#include "engine/report/document/attribution_sections.h"
#include "engine/report/document/audit_report.h"
#include "engine/report/document/comparison_report.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/report/document/reply_text.h"
#include "engine/report/document/wording.h"
#include "engine/workflows/baseline_run.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_causes_listed = 24;

void write_routes(StyledText& text, const Suite& suite, const std::vector<int>& routes) {
    text.paragraph(10);
    for (const int route : routes)
        text.route(suite, route, {.bold = true}).write(route == routes.back() ? ": " : ", ", {.bold = true});
}

void write_cause(StyledText& text, const Suite& suite, const Cause& cause, std::size_t index,
                 bool is_dimmed) {
    write_routes(text, suite, cause.routes);
    text.write(cause_title(cause.kind), {.colour = tone::accent,
                                         .bold = true,
                                         .link = "cause:" + std::to_string(index),
                                         .tip = "Open the evidence."});
    text.write("  " + name_of(cause.kind) + ",\u00a0", {tone::muted});
    text.write(
        grade_of(cause),
        {.colour = cause.shown ? tone::bad : tone::muted, .bold = cause.shown, .tip = grade_meaning(cause)});
    if (is_dimmed) return;
    text.paragraph().write(cause.evidence + " " + share_sentence(suite, cause));
    text.paragraph().write("→ " + cause.remedy, {tone::muted});
}

void write_causes(StyledText& text, const Suite& suite, const EvalResult& result, std::optional<int> route) {
    std::vector<std::size_t> order(result.causes.size());
    std::iota(order.begin(), order.end(), 0);
    const auto concerns = [&](std::size_t index) {
        return !route || std::ranges::count(result.causes[index].routes, *route) > 0;
    };
    std::stable_partition(order.begin(), order.end(), concerns);
    if (route && !order.empty() && !concerns(order[0]))
        text.remark("No finding names " + suite.routes[*route].name + ". The others:");
    for (std::size_t place = 0; place < order.size(); ++place)
        write_cause(text, suite, result.causes[order[place]], order[place],
                    !concerns(order[place]) || place >= most_causes_listed);
}

void write_diagnosis(StyledText& text, const Suite& suite, const EvalResult& result) {
    text.remark(cleared_sentence(suite, result)).remark("What was tried on");
    for (const RouteResult& route : result.routes) {
        text.write(&route == result.routes.data() ? ": " : ", ", {tone::muted});
        text.write(suite.routes[route.route].name,
                   {.colour = tone::accent, .link = "route:" + std::to_string(route.route)});
    }
}

StyledText& section(StyledText& text, const std::string& title) {
    return text.paragraph(14).write(title, {tone::accent, true}).paragraph(2);
}

void append(StyledText& text, const ReportSection& part) {
    if (part.body.empty()) return;
    text.paragraph(14).write(part.title, {tone::accent, true});
    text.blocks.insert(text.blocks.end(), part.body.blocks.begin(), part.body.blocks.end());
}

void write_fork(StyledText& text, const Eval& eval, const Fork& fork, std::size_t most_bytes) {
    text.write(fork_sentence(eval, fork));
    const Divergence divergence = first_divergence(fork.variants[0], fork.variants[1]);
    for (std::size_t which = 0; which < 2; ++which) {
        text.paragraph(6).write(" " + printable(fork.sources[which], 80) + " ",
                                {tone::ink, true, tone::of_variant(which)});
        write_marked(text.write("  "), fork.variants[which].compared, divergence.offset,
                     divergence.pieces[which], most_bytes);
    }
    text.add_table({fork_table(fork)});
}

}  // namespace

std::string grade_meaning(const Cause& cause) {
    if (cause.shown) return "Shown: an experiment changed this one thing, and the replies changed with it.";
    return cause.kind == CauseKind::NotObservable
               ? "Unexplained: nothing that was recorded or tried accounts for it."
               : "Associated: it goes with the difference, but no experiment has shown that it makes it.";
}

StyledText attribution_text(const OpenedRun& run, int eval, std::optional<int> route) {
    const Analysis& analysis = *run.analysis;
    const Suite& suite = *analysis.suite;
    const EvalResult& result = analysis.evals[eval];
    StyledText text;
    for (const RouteResult& each : result.routes) {
        if (each.stopped.empty()) continue;
        write_routes(text, suite, {each.route});
        text.write("Stopped", {tone::bad, true}).paragraph();
        text.write(printable(each.stopped, 700) + ". Its missing replies do not count as variance.");
    }
    write_causes(text, suite, result, route);
    const bool under_way = analysis.design.experiments && analysis.state == RunState::Unfinished;
    if (under_way) {
        text.remark("The diagnosis has not ended. A cause appears here once an experiment shows it.");
    } else if (result.sequential) {
        text.remark("A sequential run finds no causes. Run the fixed gate for those.");
    } else if (result.causes.empty()) {
        text.remark(result.compatible.empty()
                        ? "Causes appear here when replies differ."
                        : "No divergence seen, so there is nothing to attribute. " + bound_sentence(result));
    }
    if (!result.experiments.empty() && !under_way) write_diagnosis(text, suite, result);
    if (const EvalComparison* compared = run.baseline ? run.baseline->compared(eval) : nullptr)
        text.note({"Since the baseline. ", changes_sentence(compared->changes) + ".", tone::accent, true});
    append(text, audit_section(result.audit.get(), ForkMarks::Colours));
    append(text, changed_answers_section(suite, result));
    append(text, shares_section(suite, result));
    append(text, backends_section(suite, result));
    append(text, labels_section(suite, result));
    append(text, groups_section(suite, result));
    text.remark(disagreement_sentence(result)).remark(same_bits_sentence(result));
    for (const RouteResult& each : result.routes) {
        const std::vector<std::string> notes = route_notes(suite.evals[eval], each);
        if (notes.empty() || !each.stopped.empty()) continue;
        text.paragraph(8)
            .route(suite, each.route, {tone::muted})
            .write(" " + join(notes, "; ") + ".", {tone::muted});
    }
    for (const std::string& note : whole_eval_notes(result)) text.remark(note);
    return text;
}

const KernelTrace* trace_for(const EvalResult& result, int route, const Cause* cause) {
    const auto found = std::ranges::find(result.traces, route, &KernelTrace::route);
    const bool relevant =
        cause == nullptr || cause->kind == CauseKind::BatchLoad || cause->kind == CauseKind::NotObservable;
    return relevant && found != result.traces.end() ? &*found : nullptr;
}

StyledText evidence_text(const Suite& suite, const EvalResult& result, int route, const Cause* cause) {
    const Eval& eval = suite.evals[result.eval];
    StyledText text;
    if (cause != nullptr) {
        text.write(cause->evidence + " " + share_sentence(suite, *cause)).remark(grade_meaning(*cause));
        const std::vector<std::string> names = case_names(eval, cause->detail.cases);
        if (!names.empty())
            text.remark(counted(std::ssize(names), "case") + ": " + printable(join(names), 300));
        section(text, "Remedy").write(cause->remedy);
        if (cause->detail.fork)
            write_fork(section(text, "The first divergence"), eval, *cause->detail.fork, 2000);
    }
    for (std::size_t index = 0; index < result.causes.size() && cause == nullptr; ++index) {
        const Cause& own = result.causes[index];
        if (own.concerns(route))
            section(text, cause_title(own.kind) + " (" + grade_of(own) + ")")
                .write(own.evidence + " " + share_sentence(suite, own))
                .remark("→ " + own.remedy);
    }
    if (text.empty()) text.remark("No finding names " + suite.routes[route].name + ".");
    if (const KernelTrace* trace = trace_for(result, route, cause))
        section(text, "Down to the kernel").write(trace_sentence(eval, *trace));
    if (!result.experiments.empty()) section(text, "What was tried on " + suite.routes[route].name);
    for (const Experiment& experiment : result.experiments) {
        if (experiment.route != route || (cause != nullptr && experiment.cause == cause->kind)) continue;
        text.paragraph(4).write(
            name_of(experiment.cause) + ": " + result_words(experiment.result) + ". ",
            {experiment.result == Experiment::Result::Shown ? tone::bad : tone::ink, true});
        text.write(experiment.summary, {tone::muted});
    }
    return text;
}

}  // namespace isoprobe
