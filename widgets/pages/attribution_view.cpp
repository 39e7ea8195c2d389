#include "widgets/pages/attribution_view.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/report/wording.h"

namespace isoprobe {

void AttributionView::heading(const Suite& suite, const std::vector<int>& routes, const std::string& title,
                              const QColor& colour) {
    paragraph(10);
    for (const int route : routes) {
        write("● ", {theme::route_colour(route)});
        write(suite.routes[route].name + (route == routes.back() ? ": " : ", "), {.bold = true});
    }
    write(title, {colour, true});
}

void AttributionView::show_result(const Analysis& analysis, const EvalResult& result) {
    const Suite& suite = *analysis.suite;
    for (const RouteResult& route : result.routes) {
        if (route.stopped.empty()) continue;
        heading(suite, {route.route}, "Stopped", theme::bad);
        paragraph();
        write(route.stopped + ". Its missing replies do not count as variance.", {});
    }
    for (const Cause& cause : result.causes) {
        heading(suite, cause.routes, cause_title(cause.kind), theme::ink);
        write("  " + name_of(cause.kind) + ",\u00a0" + grade_of(cause.kind), {theme::muted});
        paragraph();
        write(cause.evidence, {});
        paragraph();
        write("→ " + cause.remedy, {theme::muted});
    }
    if (result.causes.empty()) {
        paragraph(10);
        const bool compared = !result.compatible.empty();
        write(compared ? "No divergence seen, so there is nothing to attribute. " + bound_sentence(result)
                       : "Causes appear here when replies differ.",
              {theme::muted});
    }
    for (const RouteResult& route : result.routes) {
        const std::vector<std::string> notes = route_notes(suite.evals[result.eval], route);
        if (notes.empty() || !route.stopped.empty()) continue;
        paragraph(8);
        write("○ ", {theme::route_colour(route.route)});
        write(suite.routes[route.route].name + " " + join(notes, "; ") + ".", {theme::muted});
    }
    for (const std::string& note : whole_eval_notes(result)) {
        paragraph(8);
        write(note, {theme::muted});
    }
    commit();
}

}  // namespace isoprobe
