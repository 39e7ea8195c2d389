#include "engine/analysis/route_ranking.h"

#include <algorithm>
#include "engine/analysis/audit/audit_gate.h"

namespace isoprobe {
namespace {

Trouble trouble_from(const Check& check) {
    if (check.result != CheckResult::Broken)
        return check.result == CheckResult::Held ? Trouble::None : Trouble::Unchecked;
    return is_of_budget(check) ? Trouble::Failed : Trouble::Divergent;
}

bool stands_out(const Suite& suite, const EvalResult& result, const RouteResult& route) {
    if (differs_in_audit(suite, result, route.route)) return true;
    if (route.held_baseline() || is_gated_by_audit(result)) return false;
    const bool has_shown_cause = std::ranges::any_of(
        result.causes, [&](const Cause& cause) { return cause.shown && cause.concerns(route.route); });
    return std::ranges::count(result.outliers, route.route) > 0 ||
           (route.verdict == Verdict::None &&
            (has_shown_cause || std::ranges::count(result.divergent, route.route) > 0));
}

void count_always_wrong(const EvalResult& result, RankedRoute& ranked) {
    const RouteResult& best = *std::ranges::max_element(
        result.routes, {}, [](const RouteResult& each) { return each.pass_rate.mean; });
    const std::size_t column = result.column_of(ranked.route->route),
                      best_column = result.column_of(best.route);
    int wrong = 0, right_on_best = 0;
    for (const CaseResult& each : result.cases) {
        if (each.routes[column].scored < 2 || each.routes[column].passes > 0) continue;
        ++wrong;
        right_on_best += int{2 * each.routes[best_column].passes > each.routes[best_column].scored};
    }
    if (1 - double(wrong) / double(result.cases.size()) >= ranked.route->pass_rate.gate.value_or(0)) return;
    ranked.always_wrong = wrong;
    if (2 * right_on_best > wrong) ranked.better = &best;
}

/// What changed comes before what may always have been wrong.
auto severity_of(const RankedRoute& ranked) {
    return std::tuple(ranked.trouble, ranked.before.has_value(), ranked.shortfall);
}

/// Sets how far its rate is from where it should be.
void measure_shortfall(const EvalResult& result, bool has_regressed, RankedRoute& ranked) {
    const RouteResult& route = *ranked.route;
    if (const auto& against = route.against_baseline;
        has_regressed && against && against->after.mean && against->before.mean > against->after.mean) {
        ranked.before = against->before.mean;
        ranked.now = against->after.mean;
        ranked.shortfall = *ranked.before - *ranked.now;
        return;
    }
    if (ranked.check != nullptr && ranked.check->name == check_name::agreement)
        ranked.kind = RateKind::Agreement;
    const Rate& rate = route.rate(ranked.kind);
    ranked.shortfall = std::max(0.0, rate.gate.value_or(0) - rate.mean.value_or(1));
    if (ranked.kind == RateKind::PassRate && ranked.shortfall > 0) count_always_wrong(result, ranked);
}

double share_of(const RankedRoute& ranked, CauseKind kind) {
    double share = 0;
    for (const Attribution::Part& part : ranked.route->attribution.parts) {
        if (part.cause == kind) share += ranked.before ? part.new_share.value_or(part.share) : part.share;
    }
    return share;
}

bool could_explain(const Cause& cause, const RankedRoute& ranked) {
    if (cause.kind == CauseKind::NotObservable || !cause.concerns(ranked.route->route)) return false;
    if (ranked.trouble == Trouble::Unchecked) return cause.kind == CauseKind::ResponseCache;
    if (ranked.trouble == Trouble::Failed)
        return cause.kind != CauseKind::FormatOnly || ranked.kind == RateKind::Agreement;
    // A difference from another route does not explain why this one varies.
    return ranked.trouble != Trouble::Divergent || ranked.route->stability != Stability::Varying ||
           cause.scope == Cause::Scope::OneRoute;
}

const Cause* leading_cause(const EvalResult& result, const RankedRoute& ranked) {
    const Cause* largest = nullptr;
    const Cause* shown = nullptr;
    for (const Cause& cause : result.causes) {
        if (!could_explain(cause, ranked)) continue;
        if (largest == nullptr || share_of(ranked, cause.kind) > share_of(ranked, largest->kind))
            largest = &cause;
        if (shown == nullptr && cause.shown) shown = &cause;
    }
    if (largest == nullptr || ranked.trouble == Trouble::Unchecked) return largest;
    const double share = share_of(ranked, largest->kind);
    // Without a baseline to take it away, most routes have some unexplained noise beside the trouble.
    double to_explain = ranked.shortfall > 0 ? ranked.shortfall : share_of(ranked, CauseKind::NotObservable);
    // A cause that strikes most replies makes the wrong answer the usual one, and so has too small a share.
    if (const double unusual = ranked.route->attribution.unusual.value_or(0);
        largest->shown && !ranked.before && ranked.always_wrong == 0 && 5 * unusual >= to_explain)
        to_explain = std::min(to_explain, unusual);
    if (2 * share >= to_explain && (share > 0 || ranked.trouble != Trouble::Failed)) return largest;
    return ranked.trouble == Trouble::Failed ? nullptr : shown;
}

/// It is why the gate failed, even where the route agrees with itself and so has no share to explain.
const Cause* cause_of_failed_audit(const Suite& suite, const EvalResult& result, int route) {
    const std::optional<CauseKind> fault =
        is_gated_by_audit(result) ? audited_fault(audit_of(suite, result, route)) : std::nullopt;
    const auto found = std::ranges::find_if(
        result.causes, [&](const Cause& cause) { return cause.kind == fault && cause.concerns(route); });
    return found == result.causes.end() ? nullptr : &*found;
}

RankedRoute rank_route(const Suite& suite, const EvalResult& result, const RouteResult& route) {
    RankedRoute ranked{&route, stands_out(suite, result, route) ? Trouble::Differs : Trouble::None, nullptr,
                       suite.evals[result.eval].main_rate()};
    bool has_checks = false, is_divergent = false;
    bool has_regressed = route.broke_baseline();
    for (const Check& check : result.gate.checks) {
        if (check.route != suite.routes[route.route].name) continue;
        has_checks = true;
        is_divergent = is_divergent || trouble_from(check) == Trouble::Divergent;
        has_regressed =
            has_regressed || (check.name == check_name::baseline && check.result == CheckResult::Broken);
        if (trouble_from(check) <= ranked.trouble) continue;
        ranked.trouble = trouble_from(check);
        ranked.check = &check;
    }
    if (has_regressed && ranked.trouble != Trouble::Failed)
        ranked = {&route, Trouble::Failed, nullptr, ranked.kind};
    if (ranked.trouble == Trouble::Failed) measure_shortfall(result, has_regressed, ranked);
    ranked.is_divergent = is_divergent;
    ranked.held_its_checks = has_checks && ranked.trouble <= Trouble::Differs;
    if (ranked.trouble != Trouble::None) ranked.cause = leading_cause(result, ranked);
    if (const Cause* audited = cause_of_failed_audit(suite, result, route.route)) ranked.cause = audited;
    return ranked;
}

}  // namespace

const Cause* unexplained_on(const EvalResult& result, int route) {
    const auto found = std::ranges::find_if(result.causes, [&](const Cause& cause) {
        return cause.kind == CauseKind::NotObservable && cause.concerns(route);
    });
    return found == result.causes.end() ? nullptr : &*found;
}

std::vector<RankedRoute> rank_routes(const Suite& suite, const EvalResult& result) {
    std::vector<RankedRoute> ranked;
    ranked.reserve(result.routes.size());
    for (const RouteResult& route : result.routes) ranked.push_back(rank_route(suite, result, route));
    std::ranges::stable_sort(ranked, std::greater{}, [](const RankedRoute& each) {
        const RouteResult& route = *each.route;
        const double unusual = each.trouble == Trouble::None ? 0 : route.attribution.unusual.value_or(0);
        return std::tuple(severity_of(each), unusual,
                          each.trouble != Trouble::None && route.stability == Stability::Varying,
                          -route.rate(each.kind).mean.value_or(0));
    });
    return ranked;
}

std::vector<const EvalResult*> rank_evals(const Analysis& analysis) {
    std::vector<const EvalResult*> evals;
    std::vector<std::pair<Verdict, decltype(severity_of({}))>> severities;
    for (const EvalResult& each : analysis.evals) {
        const std::vector<RankedRoute> routes = rank_routes(*analysis.suite, each);
        const bool has_trouble = !routes.empty() && routes[0].trouble > Trouble::Differs;
        evals.push_back(&each);
        severities.emplace_back(std::max(each.gate.verdict, Verdict::Pass),
                                severity_of(has_trouble ? routes[0] : RankedRoute()));
    }
    std::ranges::stable_sort(evals, std::greater{},
                             [&](const EvalResult* each) { return severities[each->eval]; });
    return evals;
}

const EvalResult& worst_eval(const Analysis& analysis) {
    return *rank_evals(analysis).at(0);
}

}  // namespace isoprobe
