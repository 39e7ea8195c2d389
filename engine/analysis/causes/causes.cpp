#include "engine/analysis/causes/causes.h"

#include <algorithm>

#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/causes/remedies.h"

namespace isoprobe {
namespace {

bool names_a_backend(const AttributeSplit& split) {
    return split.suggests == CauseKind::ModelVersion || split.suggests == CauseKind::HiddenRouting;
}

/// A backend that serves only under load may have had the whole pilot run, or none of it.
void add_spills(const RouteTrials& trials, RouteResult& route) {
    if (!trials.shortfall(arms::loaded, trials.sizes().rounds).empty()) return;
    for (AttributeSplit& split : find_attribute_splits(trials.replies(), replies_alone_and_loaded(trials))) {
        if (names_a_backend(split)) route.splits.insert(route.splits.begin(), std::move(split));
    }
}

void run_judges(const Replies& replies, EvalResult& result) {
    std::vector<RouteTrials> routes;
    for (RouteResult& route : result.routes) {
        RouteTrials& trials = routes.emplace_back(replies, route.route);
        result.experiments.push_back(judge_response_cache(trials));
        if (result.experiments.back().result == Experiment::Result::Shown) trials.distrust_repeated_ids();
        if (trials.shortfall(arms::routing, trials.sizes().routing_replies()).empty()) {
            std::vector<AttributeSplit> splits =
                find_attribute_splits(replies, replies_in(trials, arms::routing));
            if (route.splits.empty() || (!splits.empty() && splits[0].suggests != CauseKind::NotObservable))
                route.splits = std::move(splits);
        }
        if (std::ranges::none_of(route.splits, names_a_backend)) add_spills(trials, route);
        const ComparisonLevel level = choose_comparison_level(trials);
        const Backends backends(trials, level, std::ranges::any_of(route.splits, names_a_backend));
        result.experiments.push_back(judge_sampling(trials));
        result.experiments.push_back(judge_prompt_cache(trials, level, backends));
        result.experiments.push_back(judge_batch_load(trials, level, backends));
        if (auto trace = read_kernel_trace(trials)) result.traces.push_back(std::move(*trace));
    }
    std::ranges::move(judge_generators(routes), std::back_inserter(result.experiments));
}

/// Why a cause that is told by comparing cannot be judged on this route; empty if it can.
std::string why_not_compared(const Replies& replies, const EvalResult& result, const RouteResult& route,
                             CauseKind kind) {
    if (route.ok < 2) return "It gave too few usable replies.";
    const auto& cells = replies.run().grids[replies.eval_index()][route.route].cells;
    if (kind == CauseKind::ModelVersion && !route.served.contains("model")) return "It reports no model.";
    if (kind == CauseKind::PromptTemplate &&
        std::ranges::max(cells, {}, &Outcome::prompt_tokens).prompt_tokens < 0)
        return "It reports no token counts.";
    if (kind == CauseKind::HiddenRouting && route.served.size() == route.served.count("model"))
        return "It reports no fingerprint, upstream or region.";
    if (kind == CauseKind::Backend &&
        std::ranges::count_if(result.routes, [](const RouteResult& each) { return each.ok > 0; }) < 2)
        return "There is no other route to compare it with.";
    return "";
}

/// Nothing can be changed from outside to test these, so their results are the causes that were found.
void record_comparisons(const Replies& replies, EvalResult& result) {
    constexpr std::pair<CauseKind, const char*> comparisons[] = {
        {CauseKind::ModelVersion, "No difference goes with the reported model."},
        {CauseKind::PromptTemplate, "No difference goes with the count of prompt tokens."},
        {CauseKind::HiddenRouting, "No reported fingerprint, upstream or region splits the outputs."},
        {CauseKind::Backend, "No steady difference from the other routes is left to explain."},
        {CauseKind::FormatOnly, "No replies differ in their format alone."}};
    for (const RouteResult& route : result.routes) {
        for (const auto& [kind, nothing] : comparisons) {
            Experiment experiment{kind, route.route, Experiment::Result::NotTested,
                                  why_not_compared(replies, result, route, kind)};
            const auto found = std::ranges::find_if(result.causes, [&](const Cause& cause) {
                return cause.kind == experiment.cause && std::ranges::count(cause.routes, route.route) > 0;
            });
            if (found != result.causes.end()) {
                experiment = {kind, route.route, Experiment::Result::Associated, found->evidence,
                              found->detail};
            } else if (experiment.summary.empty()) {
                experiment = {kind, route.route, Experiment::Result::NotShown, nothing};
            }
            result.experiments.push_back(std::move(experiment));
        }
    }
    std::ranges::stable_sort(result.experiments, {},
                             [](const Experiment& each) { return std::pair(each.route, each.cause); });
}

/// A route that both varies and differs for one reason gets one entry.
void add_cause(Cause cause, std::vector<Cause>& causes) {
    const auto same = std::ranges::find_if(
        causes, [&](const Cause& known) { return known.kind == cause.kind && known.routes == cause.routes; });
    if (same == causes.end()) return causes.push_back(std::move(cause));
    same->evidence += " " + cause.evidence;
}

}  // namespace

const Experiment* experiment_on(const EvalResult& result, int route, CauseKind cause) {
    const auto found = std::ranges::find_if(result.experiments, [&](const Experiment& each) {
        return each.route == route && each.cause == cause;
    });
    return found == result.experiments.end() ? nullptr : &*found;
}

void find_causes(const Replies& replies, EvalResult& result) {
    for (RouteResult& route : result.routes) {
        if (route.stability == Stability::Varying)
            route.splits = find_attribute_splits(replies, measured_replies(replies, route.route));
    }
    if (replies.run().design.experiments) run_judges(replies, result);
    result.causes = explain_routes(replies, result);
    for (Cause& cause : explain_differences(replies, result)) add_cause(std::move(cause), result.causes);
    for (Cause& cause : result.causes) fit_remedy(replies, result, cause);
    std::ranges::stable_sort(result.causes, {},
                             [](const Cause& cause) { return std::pair(!cause.shown, cause.kind); });
    if (replies.run().design.experiments) record_comparisons(replies, result);
}

}  // namespace isoprobe
