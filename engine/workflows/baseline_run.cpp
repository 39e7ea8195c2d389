#include "engine/workflows/baseline_run.h"

#include <algorithm>

#include "engine/analysis/changes/run_pair.h"
#include "engine/base/error.h"

namespace isoprobe {

Baseline::Baseline(OpenedRun earlier, const Run& later, Texts texts, Depth depth)
    : earlier_{.run = std::move(earlier.run),
               .analysis = earlier.own_analysis,
               .own_analysis = earlier.own_analysis},
      matches_(later.suite->evals.size()) {
    require_same_redaction(*earlier_.run, later);
    for (const Match evals : match_evals(*earlier_.run->suite, *later.suite)) {
        const RunPair pair(*earlier_.run, later, evals);
        const Eval& was = pair.old_eval;
        Matches& matches = matches_[evals.after];
        matches = {evals.before, comparison_digest(was) == comparison_digest(pair.new_eval),
                   std::vector(later.suite->routes.size(), -1), std::vector(pair.new_eval.cases.size(), -1)};
        const EvalResult& result = analysis().evals[evals.before];
        for (const Match route : pair.routes)
            matches.columns[route.after] = static_cast<int>(result.column_of(route.before));
        for (const Match each : pair.cases) matches.cases[each.after] = each.before;
    }
    if (depth == Depth::Live) return;
    comparison_ = compare(*earlier_.run, later);
    for (EvalComparison& each : comparison_.evals) {
        if (texts == Texts::Shown) continue;
        hide_prompts(each.changes);
        for (RouteComparison& route : each.routes) {
            route.changed_names.clear();
            if (route.answers && route.answers->result == CheckResult::Broken)
                route.answers->sentence = "the answers changed";
        }
    }
}

std::vector<KnownRun> known_runs(const OpenedRun& run, Texts texts) {
    if (texts == Texts::Hidden) return {};
    std::vector<KnownRun> known{{run.run, run.own_analysis}};
    if (run.baseline) known.push_back({run.baseline->opened().run, run.baseline->opened().own_analysis});
    return known;
}

void require_fit_baseline(const Run& earlier, const Run& later) {
    require_same_redaction(earlier, later);
    for (const Run* run : {&earlier, &later}) require_representative(*run, "it is not compared with a run");
}

const EvalResult* Baseline::eval(int eval) const {
    return matches_[eval].eval < 0 ? nullptr : &analysis().evals[matches_[eval].eval];
}

const RouteResult* Baseline::route(int eval, int route) const {
    const EvalResult* result = this->eval(eval);
    return result == nullptr || matches_[eval].columns[route] < 0
               ? nullptr
               : &result->routes[matches_[eval].columns[route]];
}

const CaseResult* Baseline::of_case(int eval, int case_index) const {
    const EvalResult* result = this->eval(eval);
    return result == nullptr || matches_[eval].cases[case_index] < 0
               ? nullptr
               : &result->cases[matches_[eval].cases[case_index]];
}

const EvalComparison* Baseline::compared(int eval) const {
    const auto found = std::ranges::find(comparison_.evals, eval, &EvalComparison::eval);
    return found == comparison_.evals.end() ? nullptr : &*found;
}

const RouteComparison* Baseline::compared(int eval, int route) const {
    const EvalComparison* whole = compared(eval);
    if (whole == nullptr) return nullptr;
    const auto found = std::ranges::find(whole->routes, route, &RouteComparison::route);
    return found == whole->routes.end() ? nullptr : &*found;
}

std::optional<int> Baseline::times_seen(int eval, int case_index, const Variant& variant) const {
    const CaseResult* earlier = of_case(eval, case_index);
    if (earlier == nullptr || earlier->variants.empty() || !compares_alike(eval)) return std::nullopt;
    const auto found = std::ranges::find(earlier->variants, variant.compared, &Variant::compared);
    // A group is shown by one of its replies, and another run may show the same group by another.
    if (found == earlier->variants.end() && analysis().suite->evals[matches_[eval].eval].groups_replies())
        return std::nullopt;
    return found == earlier->variants.end() ? 0 : found->total;
}

int Baseline::new_replies(const EvalResult& later, int case_index) const {
    int count = 0;
    for (const Variant& variant : later.cases[case_index].variants)
        count += times_seen(later.eval, case_index, variant) == 0 ? variant.total : 0;
    return count;
}

Metric Baseline::shift(const EvalResult& later, int case_index) const {
    const CaseResult* earlier = of_case(later.eval, case_index);
    double sum = 0;
    int routes = 0;
    for (std::size_t column = 0; earlier != nullptr && column < later.routes.size(); ++column) {
        const int old_column = matches_[later.eval].columns[later.routes[column].route];
        const CaseOnRoute& now = later.cases[case_index].routes[column];
        if (old_column < 0 || now.scored == 0 || earlier->routes[old_column].scored == 0) continue;
        const CaseOnRoute& was = earlier->routes[old_column];
        sum += double(now.passes) / now.scored - double(was.passes) / was.scored;
        ++routes;
    }
    return routes == 0 ? Metric() : sum / routes;
}

}  // namespace isoprobe
