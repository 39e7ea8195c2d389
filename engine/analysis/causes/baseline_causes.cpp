// Why a route's replies are not those of its baseline.
#include <fmt/format.h>

#include "engine/analysis/causes/causes.h"
#include "engine/analysis/causes/route_facts.h"
#include "engine/analysis/causes/steady_part.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr double steady_in_baseline = 0.3;

/// The share of the route's remaining disagreement that the baseline did not have.
double excess_over_baseline(const Shares& shares, int route) {
    double unusual = 0, cases = 0;
    for (int index = 0; index < shares.replies().cases(); ++index) {
        const Metric rate = shares.unusual_in_baseline(route, index);
        unusual += rate.value_or(0);
        cases += double(rate.has_value());
    }
    return cases == 0
               ? 0
               : excess_over(shares, route, unusual / cases, cases * shares.replies().baseline()->rollouts);
}

Fork fork_from_baseline(const Shares& shares, int route, int case_index) {
    const std::string usual = shares.usual().usual_in_baseline(aspect::reply, case_index).value_or("");
    return {case_index,
            {"the baseline", "this run"},
            {Variant{usual, usual},
             shares.replies().variant_on(route, case_index, steady_form(shares, route, case_index))}};
}

}  // namespace

void explain_changes(const RouteResult& route, Shares& shares) {
    const Replies& replies = shares.replies();
    const std::optional<std::string> old_name = shares.usual().route_in_baseline(route.route);
    if (!old_name || !replies.baseline_compares_alike() || shares.left_on(route.route) == 0) return;
    const SteadyPart steady(shares, route.route, [&](int index, int /*form*/) {
        return shares.unusual_in_baseline(route.route, index).value_or(1) <= steady_in_baseline;
    });
    // One case that settles on another reply may be chance, unless the check against the baseline says not.
    const bool is_broken = route.against_baseline && route.against_baseline->result == CheckResult::Broken;
    const bool has_moved = steady.is_beyond_chance() &&
                           (is_broken || route.stability == Stability::Stable || steady.cases.size() >= 3);
    const auto known = replies.baseline()->facts.find(*old_name);
    const std::vector<RecordedDifference> changes =
        known == replies.baseline()->facts.end()
            ? std::vector<RecordedDifference>()
            : differences_between(facts_of(replies, route.route), known->second, "and was");
    const CauseKind kind = changes.empty() ? CauseKind::NotObservable : changes[0].suggests;
    const bool names_a_lever = kind != CauseKind::NotObservable && kind != CauseKind::Backend;
    if (!has_moved && !(names_a_lever && is_broken && excess_over_baseline(shares, route.route) > 0)) return;

    Cause cause{.kind = kind, .routes = {route.route}, .scope = Cause::Scope::Baseline};
    cause.evidence = has_moved ? fmt::format("On {} the reply is now steadily another than in the baseline.",
                                             counted(std::ssize(steady.cases), "case"))
                               : "The replies vary more than in the baseline.";
    cause.evidence += !changes.empty() ? differences_in_words(changes)
                                       : (known == replies.baseline()->facts.end()
                                              ? ""
                                              : " Nothing that both runs recorded has changed.");
    for (const RecordedDifference& each : changes) cause.detail.attributes.push_back(each.attribute);
    if (has_moved) cause.detail.cases = steady.cases;
    if (has_moved) cause.detail.fork = fork_from_baseline(shares, route.route, steady.cases[0]);
    const int number = shares.add(std::move(cause));
    shares.take(number, route.route, steady.replies);
    if (!has_moved)
        shares.take(number, route.route, shares.even_claim(excess_over_baseline(shares, route.route)));
}

}  // namespace isoprobe
