#include "engine/analysis/causes/diagnosed.h"

#include <algorithm>

namespace isoprobe {
namespace {

template <class Named>
int place_by_name(const std::vector<Named>& all, const std::string& name) {
    const auto found = std::ranges::find(all, name, &Named::name);
    return found == all.end() ? -1 : static_cast<int>(found - all.begin());
}

class DiagnosedEval {
public:
    DiagnosedEval(const Suite& diagnosed, const EvalResult& found, const Suite& suite, EvalResult& result)
        : found_(found), result_(result) {
        for (const Route& route : diagnosed.routes) {
            const int place = place_by_name(suite.routes, route.name);
            routes_.push_back(result.column_of(place) < result.routes.size() ? place : -1);
        }
        for (const Case& each : diagnosed.evals[found.eval].cases)
            cases_.push_back(place_by_name(suite.evals[result.eval].cases, each.name));
    }

    void add() {
        for (const Cause& cause : found_.causes) add_cause(cause);
        for (Experiment experiment : found_.experiments) {
            experiment.route = routes_[experiment.route];
            renumber(experiment.detail);
            if (experiment.route >= 0) result_.experiments.push_back(std::move(experiment));
        }
        for (KernelTrace trace : found_.traces) {
            trace.route = routes_[trace.route];
            trace.case_index = cases_[trace.case_index];
            if (std::min(trace.route, trace.case_index) >= 0) result_.traces.push_back(std::move(trace));
        }
        for (const RouteResult& route : found_.routes) {
            if (routes_[route.route] >= 0)
                divide_the_unexplained(route, result_.routes[result_.column_of(routes_[route.route])]);
        }
        std::ranges::stable_sort(result_.causes, {}, [](const Cause& cause) { return !cause.shown; });
    }

private:
    void renumber(Evidence& evidence) const {
        for (int& index : evidence.cases) index = cases_[index];
        std::erase(evidence.cases, -1);
        if (!evidence.fork || evidence.fork->case_index < 0) return;
        evidence.fork->case_index = cases_[evidence.fork->case_index];
        if (evidence.fork->case_index < 0) evidence.fork.reset();
    }

    void add_cause(Cause cause) {
        for (int& route : cause.routes) route = routes_[route];
        if (std::ranges::count(cause.routes, -1) > 0) return;
        renumber(cause.detail);
        const auto own = std::ranges::find_if(result_.causes, [&](const Cause& known) {
            return known.kind == cause.kind &&
                   (cause.scope == Cause::Scope::OneRoute) == (known.scope == Cause::Scope::OneRoute) &&
                   std::ranges::find_first_of(known.routes, cause.routes) != known.routes.end();
        });
        cause.share = own == result_.causes.end() ? 0 : own->share;
        cause.new_share = own == result_.causes.end() ? Metric() : own->new_share;
        if (own == result_.causes.end()) {
            if (cause.kind != CauseKind::NotObservable) result_.causes.push_back(std::move(cause));
        } else if (cause.shown ||
                   (cause.kind == CauseKind::NotObservable && cause.scope == Cause::Scope::OneRoute)) {
            *own = std::move(cause);
        }
    }

    /// What the run could not explain is divided as the diagnosis divided the same on its own cases.
    void divide_the_unexplained(const RouteResult& pilot, RouteResult& route) {
        std::vector<Attribution::Part>& parts = route.attribution.parts;
        std::vector<Attribution::Part> added = pilot.attribution.parts;
        std::erase_if(added, [&](const Attribution::Part& part) {
            return part.cause != CauseKind::NotObservable &&
                   std::ranges::count(parts, part.cause, &Attribution::Part::cause) > 0;
        });
        double whole = 0;
        for (const Attribution::Part& part : added) whole += part.share;
        const auto unexplained =
            std::ranges::find(parts, CauseKind::NotObservable, &Attribution::Part::cause);
        if (unexplained != parts.end() && whole > 0) {
            const Attribution::Part rest = *unexplained;
            parts.erase(unexplained);
            for (const Attribution::Part& part : added)
                parts.push_back({part.cause, part.shown, rest.share * part.share / whole,
                                 rest.new_share ? Metric(*rest.new_share * part.share / whole) : Metric()});
            std::ranges::stable_sort(parts, std::greater{}, &Attribution::Part::share);
        }
        match_causes_to_parts(route);
    }

    void match_causes_to_parts(RouteResult& route) {
        std::vector<Attribution::Part>& parts = route.attribution.parts;
        for (Cause& cause : result_.causes) {
            const auto part = std::ranges::find(parts, cause.kind, &Attribution::Part::cause);
            if (part == parts.end() || cause.routes != std::vector{route.route}) continue;
            part->shown = part->shown || cause.shown;
            if (cause.scope == Cause::Scope::OneRoute)
                std::tie(cause.share, cause.new_share) = std::tie(part->share, part->new_share);
        }
        const bool has_shown_cause = std::ranges::any_of(
            result_.causes, [&](const Cause& cause) { return cause.shown && cause.concerns(route.route); });
        // The diagnosis would have admitted to an unexplained rest, and its text has then replaced this one.
        const bool is_admitted = std::ranges::any_of(found_.causes, [&](const Cause& cause) {
            return cause.kind == CauseKind::NotObservable && routes_[cause.routes[0]] == route.route;
        });
        std::erase_if(result_.causes, [&](const Cause& cause) {
            return has_shown_cause && !is_admitted && cause.kind == CauseKind::NotObservable &&
                   cause.scope == Cause::Scope::OneRoute && cause.concerns(route.route);
        });
    }

    const EvalResult& found_;
    EvalResult& result_;
    std::vector<int> routes_, cases_;  // their places in the run; -1 for none
};

}  // namespace

void add_diagnosis(const Analysis& diagnosis, Analysis& run) {
    for (const EvalResult& found : diagnosis.evals) {
        const int eval = place_by_name(run.suite->evals, diagnosis.suite->evals[found.eval].name);
        if (eval >= 0) DiagnosedEval(*diagnosis.suite, found, *run.suite, run.evals[eval]).add();
    }
}

}  // namespace isoprobe
