#include "widgets/state/selection.h"

#include <algorithm>

#include "engine/analysis/route_ranking.h"

namespace isoprobe {

Focus focus_on(const QString& description, std::vector<int> cases) {
    std::ranges::sort(cases);
    return {description, [cases = std::move(cases)](const EvalResult&, int index) {
                return std::ranges::binary_search(cases, index);
            }};
}

void Selection::fit(const Analysis& analysis) {
    std::vector<std::size_t> shape{analysis.suite->routes.size()};
    for (const EvalResult& result : analysis.evals)
        shape.insert(shape.end(), {result.routes.size(), result.cases.size()});
    if (analysis.path == path_ && shape == shape_) return;
    path_ = analysis.path;
    shape_ = shape;
    route_ = case_ = std::nullopt;
    focus_ = {};
    eval_ = worst_eval(analysis).eval;
}

void Selection::select_eval(int eval) {
    if (eval < 0 || eval == eval_) return;
    eval_ = eval;
    case_.reset();
    focus_ = {};
    emit changed();
}

void Selection::select_route(std::optional<int> route, Focus focus) {
    route_ = route;
    focus_ = std::move(focus);
    emit changed();
}

void Selection::select_case(int case_index) {
    if (std::exchange(case_, case_index) != case_index) emit case_changed();
}

void Selection::show_cases(int eval, std::optional<int> route, Focus focus, std::optional<int> case_index) {
    eval_ = eval;
    route_ = route;
    focus_ = std::move(focus);
    case_ = case_index;
    emit cases_requested();
    emit changed();
}

}  // namespace isoprobe
