#include "engine/analysis/causes/causes.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/analysis/causes/app_causes.h"
#include "engine/analysis/causes/attribute_split.h"
#include "engine/analysis/causes/backends.h"
#include "engine/analysis/causes/catalog.h"
#include "engine/analysis/causes/route_findings.h"

namespace isoprobe {
namespace {

bool names_a_backend(const AttributeSplit& split) {
    return split.suggests == CauseKind::ModelVersion || split.suggests == CauseKind::HiddenRouting;
}

/// An experiment's replies say more than the pilot run's, but the pilot run may have seen what they did not.
void add_splits(std::vector<AttributeSplit> found, RouteResult& route) {
    std::erase_if(found, [](const AttributeSplit& split) { return split.lead.empty(); });
    std::erase_if(route.splits, [&](const AttributeSplit& known) {
        return std::ranges::any_of(found, [&](const AttributeSplit& split) {
            return std::ranges::count(known.detail.attributes, split.lead) > 0;
        });
    });
    route.splits.insert(route.splits.begin(), found.begin(), found.end());
}

void look_for_backends(const RouteTrials& trials, RouteResult& route) {
    const Replies& replies = trials.replies();
    if (trials.shortfall(arms::routing, trials.sizes().routing_replies()).empty())
        add_splits(find_attribute_splits(replies, {replies, replies_in(trials, arms::routing)}), route);
    // A backend that serves only under load may have had the whole pilot run, or none of it.
    if (std::ranges::any_of(route.splits, names_a_backend) ||
        !trials.shortfall(arms::loaded, trials.sizes().rounds).empty())
        return;
    std::vector<AttributeSplit> spills =
        find_attribute_splits(replies, {replies, replies_alone_and_loaded(trials)});
    std::erase_if(spills, std::not_fn(names_a_backend));
    add_splits(std::move(spills), route);
}

void judge_route(RouteTrials& trials, RouteResult& route, EvalResult& result) {
    result.experiments.push_back(judge_response_cache(trials));
    if (result.experiments.back().result == Experiment::Result::Shown) trials.distrust_repeated_ids();
    look_for_backends(trials, route);
    const ComparisonLevel level = choose_comparison_level(trials);
    const TrialSetting setting{trials, level,
                               Backends(trials, level, std::ranges::any_of(route.splits, names_a_backend))};
    for (const CauseSpec& cause : all_causes()) {
        if (cause.experiment != nullptr) result.experiments.push_back(cause.experiment(setting));
    }
    // Odd first replies only suggest a prompt cache, and the experiment has the last word.
    if (experiment_on(result, route.route, CauseKind::PromptCache)->result == Experiment::Result::NotShown) {
        std::erase_if(route.splits, [](const AttributeSplit& split) {
            return split.detail.attributes[0] == first_reply_attribute;
        });
    }
    if (auto trace = read_kernel_trace(trials)) result.traces.push_back(std::move(*trace));
}

void run_judges(const CaseTexts& texts, EvalResult& result) {
    std::vector<RouteTrials> routes;
    for (RouteResult& route : result.routes) {
        routes.emplace_back(texts.replies(), route.route).distrust_crossed_replies(texts);
        judge_route(routes.back(), route, result);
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
    if (kind == CauseKind::HiddenRouting &&
        route.served.size() == route.served.count("model") + route.served.count("service_tier"))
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
                return cause.kind == experiment.cause && cause.concerns(route.route);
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

/// Routes that changed alike since the baseline get one entry.
void join_equal_changes(std::vector<Cause>& causes) {
    std::map<std::pair<CauseKind, std::string>, Cause*> firsts;
    for (Cause& cause : causes) {
        if (cause.scope != Cause::Scope::Baseline) continue;
        const auto [first, is_new] = firsts.try_emplace({cause.kind, cause.evidence}, &cause);
        if (!is_new)
            std::ranges::copy(std::exchange(cause.routes, {}), std::back_inserter(first->second->routes));
    }
    std::erase_if(causes, [](const Cause& cause) { return cause.routes.empty(); });
}

/// Shows the field that matters, since JSON replies may first diverge in one that is ignored or noisy.
void narrow_to_field(const Replies& replies, const RouteResult& route, Fork& fork) {
    for (const FieldResult& field : route.fields) {
        const std::array values{field_in_reply(fork.variants[0].compared, field.path),
                                field_in_reply(fork.variants[1].compared, field.path)};
        if (field.path == aspect::other_fields ||
            replies.comparer().agree(field.path, values[0], values[1]) != false)
            continue;
        for (std::size_t side = 0; side < 2; ++side)
            fork.variants.at(side) = {field.path + " " + values.at(side), fork.variants.at(side).text};
        return;
    }
}

/// What an experiment showed comes first, then what is new, then what is large.
auto rank_of(const Cause& cause) {
    const bool hides_the_rest = cause.kind == CauseKind::ResponseCache;
    const bool says_nothing = cause.kind == CauseKind::NotObservable && cause.scope != Cause::Scope::Baseline;
    const auto points = [](double share) { return -std::round(100 * share); };
    return std::tuple(!cause.shown, !hides_the_rest, says_nothing, points(cause.new_share.value_or(0)),
                      points(cause.share), cause.kind);
}

}  // namespace

const Experiment* experiment_on(const EvalResult& result, int route, CauseKind cause) {
    const auto found = std::ranges::find_if(result.experiments, [&](const Experiment& each) {
        return each.route == route && each.cause == cause;
    });
    return found == result.experiments.end() ? nullptr : &*found;
}

const Experiment* shown_on(const EvalResult& result, int route, CauseKind cause) {
    const Experiment* experiment = experiment_on(result, route, cause);
    return experiment != nullptr && experiment->result == Experiment::Result::Shown ? experiment : nullptr;
}

void find_causes(const UsualReplies& usual, EvalResult& result) {
    const Replies& replies = usual.replies();
    for (RouteResult& route : result.routes) {
        route.backends = measure_backends(usual, route);
        examine_records(replies, route);
        if (route.stability == Stability::Varying)
            route.splits = find_attribute_splits(replies, {replies, route.route});
    }
    const CaseTexts texts(usual);
    if (replies.run().design.experiments) run_judges(texts, result);
    Shares shares(usual, result);
    explain_by_app_failures(shares);
    // At level bytes, unequal requests are the difference. At any other they may be harmless, like a clock.
    const bool compares_requests = replies.eval().level == Level::Bytes;
    if (compares_requests) explain_by_app_input(shares);
    for (const RouteResult& route : result.routes) explain_by_records(texts, route, shares);
    for (const RouteResult& route : result.routes) explain_by_audit(route, shares);
    for (const RouteResult& route : result.routes) explain_changes(route, shares);
    explain_differences(shares);
    for (const RouteResult& route : result.routes) explain_excess_by_audit(route, shares);
    if (!compares_requests) explain_by_app_input(shares);
    for (const RouteResult& route : result.routes) explain_the_rest(route, shares);
    result.causes = shares.conclude(result.routes);
    join_equal_changes(result.causes);
    for (Cause& cause : result.causes) {
        cause.remedy = spec_of(cause.kind).remedy({replies, result, cause});
        if (replies.eval().fields.empty()) narrow_to_turn(replies, cause);
        if (cause.detail.fork && !replies.eval().fields.empty() && cause.kind != CauseKind::FormatOnly &&
            !cause.detail.fork->turn)
            narrow_to_field(replies, result.of_route(cause.routes[0]), *cause.detail.fork);
    }
    std::ranges::stable_sort(result.causes, {}, rank_of);
    if (replies.run().design.experiments) record_comparisons(replies, result);
}

}  // namespace isoprobe
