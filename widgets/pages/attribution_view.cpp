#include "widgets/pages/attribution_view.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/report/evidence_wording.h"
#include "engine/report/wording.h"
#include "widgets/pages/evidence_dialog.h"

namespace isoprobe {

AttributionView::AttributionView(QWidget* parent) : PlainDocument(parent) {
    connect(this, &QTextBrowser::anchorClicked, this, &AttributionView::open_evidence);
}

void AttributionView::open_evidence(const QUrl& link) {
    const EvalResult& result = analysis_->evals[eval_];
    const int number = link.path().toInt();
    const Cause* cause = link.scheme() == "cause" ? &result.causes.at(number) : nullptr;
    (new EvidenceDialog(*analysis_->suite, result, cause != nullptr ? cause->routes[0] : number, cause, this))
        ->show();
}

void AttributionView::heading(const std::vector<int>& routes, const std::string& title, const Style& style) {
    paragraph(10);
    for (const int route : routes) {
        write("● ", {theme::route_colour(route)});
        write(analysis_->suite->routes[route].name + (route == routes.back() ? ": " : ", "), {.bold = true});
    }
    write(title, style);
}

void AttributionView::remark(const std::string& text) {
    if (text.empty()) return;
    paragraph(8);
    write(text, {theme::muted});
}

void AttributionView::write_cause(const Cause& cause, std::size_t index) {
    heading(cause.routes, cause_title(cause.kind),
            {.colour = theme::accent, .bold = true, .link = QString("cause:%1").arg(index)});
    write("  " + name_of(cause.kind) + ",\u00a0", {theme::muted});
    write(grade_of(cause), {cause.shown ? theme::bad : theme::muted, cause.shown});
    paragraph();
    write(cause.evidence, {});
    paragraph();
    write("→ " + cause.remedy, {theme::muted});
}

void AttributionView::write_diagnosis(const EvalResult& result) {
    remark(cleared_sentence(*analysis_->suite, result));
    remark("What was tried on");
    for (const RouteResult& route : result.routes) {
        write(&route == result.routes.data() ? ": " : ", ", {theme::muted});
        write(analysis_->suite->routes[route.route].name,
              {.colour = theme::accent, .link = QString("route:%1").arg(route.route)});
    }
}

void AttributionView::show_result(std::shared_ptr<const Analysis> analysis, int eval) {
    analysis_ = std::move(analysis);
    eval_ = eval;
    const Suite& suite = *analysis_->suite;
    const EvalResult& result = analysis_->evals[eval];
    for (const RouteResult& route : result.routes) {
        if (route.stopped.empty()) continue;
        heading({route.route}, "Stopped", {theme::bad, true});
        paragraph();
        write(route.stopped + ". Its missing replies do not count as variance.", {});
    }
    for (std::size_t index = 0; index < result.causes.size(); ++index)
        write_cause(result.causes[index], index);
    const bool under_way = analysis_->diagnosis && analysis_->state == RunState::Unfinished;
    if (under_way) {
        remark("The diagnosis has not ended. A cause appears here once an experiment shows it.");
    } else if (result.causes.empty()) {
        remark(result.compatible.empty()
                   ? "Causes appear here when replies differ."
                   : "No divergence seen, so there is nothing to attribute. " + bound_sentence(result));
    }
    if (!result.experiments.empty() && !under_way) write_diagnosis(result);
    remark(disagreement_sentence(result));
    remark(audit_sentence(result));
    for (const RouteResult& route : result.routes) {
        const std::vector<std::string> notes = route_notes(suite.evals[result.eval], route);
        if (notes.empty() || !route.stopped.empty()) continue;
        paragraph(8);
        write("○ ", {theme::route_colour(route.route)});
        write(suite.routes[route.route].name + " " + join(notes, "; ") + ".", {theme::muted});
    }
    for (const std::string& note : whole_eval_notes(result)) remark(note);
    commit();
}

}  // namespace isoprobe
