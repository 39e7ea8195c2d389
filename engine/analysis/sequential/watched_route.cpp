#include "engine/analysis/sequential/watched_route.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/gate/baseline_check.h"
#include "engine/analysis/gate/false_alarm_shares.h"
#include "engine/analysis/gate/new_answers.h"
#include "engine/analysis/statistics/distributions.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// Below the first, the fields that reach the second are watched in place of the whole reply.
constexpr double steady_reply = 0.8;
constexpr double steady_field = 0.9;

/// A hit where both are hits. A miss in either decides, whatever the other is.
void combine_marks(std::string& marks, const std::string& more) {
    for (std::size_t at = 0; at < marks.size(); ++at) {
        if (marks[at] != mark::miss && more[at] != mark::hit) marks[at] = more[at];
    }
}

Marks marks_in_baseline(const UsualReplies& usual, const std::vector<std::string>& aspects, int route) {
    Marks all{usual.replies().baseline()->rollouts};
    for (int index = 0; index < usual.replies().cases(); ++index) {
        std::string marks(all.rollouts, mark::hit);
        for (const std::string& name : aspects) {
            std::string more = baseline_marks(usual, name, route, index);
            more.resize(all.rollouts, mark::unknown);
            combine_marks(marks, more);
        }
        all.cells += marks;
    }
    return all;
}

double rate_in_baseline(const UsualReplies& usual, const std::string& name, int route) {
    return MarkCount(marks_in_baseline(usual, {name}, route).cells).rate_if_known().value_or(0);
}

std::vector<std::string> aspects_to_watch(const UsualReplies& usual, int route) {
    const Replies& replies = usual.replies();
    if (replies.eval().is_scored()) {
        if (!gate_for(replies.eval().agreement_gates, replies.suite().routes[route].name))
            return {aspect::pass};
        return {aspect::pass, aspect::reply};
    }
    if (rate_in_baseline(usual, aspect::reply, route) >= steady_reply) return {aspect::reply};
    std::vector<std::string> fields, for_new_values;
    for (const std::string& path : replies.baseline()->fields) {
        if (rate_in_baseline(usual, path, route) >= steady_field) {
            fields.push_back(path);
        } else if (rate_in_baseline(usual, aspect::seen + path, route) >= steady_field) {
            for_new_values.push_back(aspect::seen + path);
        }
    }
    if (fields.empty()) return {aspect::reply};
    fields.insert(fields.end(), for_new_values.begin(), for_new_values.end());
    return fields;
}

/// A gate measures agreement with the reply that is usual over all routes, which may not be this route's.
double agreement_in_baseline(const UsualReplies& usual, int route) {
    std::string marks;
    for (int index = 0; index < usual.replies().cases(); ++index) {
        std::string own = baseline_marks(usual, aspect::reply, route, index);
        if (usual.usual_in_baseline(aspect::reply, index) !=
            usual.usual_on_route(aspect::reply, index, route))
            std::ranges::replace(own, mark::hit, mark::miss);
        marks += own;
    }
    return MarkCount(marks).rate_if_known().value_or(0);
}

/// Matching the baseline says nothing of a gate that it hardly met, or of cases that it lacks.
std::string gate_beyond_baseline(const UsualReplies& usual, int route) {
    constexpr double least_margin = 0.01;
    const Replies& replies = usual.replies();
    int lacking = 0;
    for (int index = 0; index < replies.cases(); ++index)
        lacking += int{replies.baseline_case(index) == nullptr};
    for (const RateKind kind : {RateKind::PassRate, RateKind::Agreement}) {
        const Metric gate = gate_for(replies.eval().gates(kind), replies.suite().routes[route].name);
        if (!gate || *gate == 0) continue;
        const double rate = kind == RateKind::PassRate ? rate_in_baseline(usual, aspect::pass, route)
                                                       : agreement_in_baseline(usual, route);
        if (rate < std::min(1.0, *gate + least_margin))
            return fmt::format(
                "was at {} in the baseline, {} its {} gate of {}, so the baseline cannot stand in for "
                "that gate",
                percent(rate), rate < *gate ? "under" : "within a point of", name_of(kind), *gate);
        if (rate * (replies.cases() - lacking) < *gate * replies.cases() - 1e-9)
            return fmt::format("has {} that the baseline lacks, which could decide its {} gate of {}",
                               counted(lacking, "case"), name_of(kind), *gate);
    }
    return "";
}

std::string lack_in_plan(const SequentialPlan& plan) {
    const auto known = static_cast<int>(std::ranges::count_if(
        plan.cases, [](const PlannedCase& each) { return 2 * each.replies >= fewest_baseline_rollouts; }));
    if (lacks_too_many_cases(known, static_cast<int>(plan.cases.size())))
        return fmt::format("has only {} of its {} cases in the baseline", known, plan.cases.size());
    if (std::ssize(plan.steady.cases) < fewest_steady_cases || !plan.steady.fallen)
        return fmt::format("had {} in the baseline, and the sequential gate needs {} as controls",
                           counted(std::ssize(plan.steady.cases), "steady case"), fewest_steady_cases);
    return "";
}

double share_of_one_route(const Run& run) {
    std::size_t routes = 0;
    for (int eval = 0; eval < std::ssize(run.grids); ++eval)
        routes += routes_gated_in_sequence(run, eval).size();
    return sequential_false_alarm / static_cast<double>(std::max<std::size_t>(1, routes));
}

}  // namespace

std::vector<int> routes_gated_in_sequence(const Run& run, int eval) {
    std::set<int> routes;
    for (const DeclaredCheck& check : run.declared.checks) {
        if (check.eval == eval && check.is_of_rates() && !run.route_statuses[check.route].skipped)
            routes.insert(check.route);
    }
    return {routes.begin(), routes.end()};
}

WatchedRoute::WatchedRoute(const UsualReplies& usual, int route_index) : route(route_index), usual_(usual) {
    const Replies& replies = usual.replies();
    if (const std::string unfit = why_baseline_unfit(usual, route); !unfit.empty()) {
        why_unfit = "cannot be judged against the baseline: " + unfit;
        return;
    }
    if (replies.baseline()->rollouts < fewest_baseline_rollouts) {
        why_unfit = fmt::format("has a baseline of {}, and the sequential gate needs {}",
                                counted(replies.baseline()->rollouts, "rollout"), fewest_baseline_rollouts);
        return;
    }
    aspects = aspects_to_watch(usual, route);
    if (aspects[0].starts_with('/'))
        fields_left_out =
            static_cast<int>(std::ranges::count_if(replies.baseline()->fields, [&](const std::string& path) {
                return std::ranges::count(aspects, path) == 0;
            }));
    plan = plan_sequential(marks_in_baseline(usual, aspects, route), share_of_one_route(replies.run()),
                           replies.eval().rollouts);
    why_unfit = lack_in_plan(plan);
    if (why_unfit.empty()) why_unfit = gate_beyond_baseline(usual, route);
}

std::string WatchedRoute::marks_in(const std::string& aspect_name, int case_index) const {
    if (aspect_name == aspect::pass) return pass_marks(usual_.replies(), route, case_index);
    if (aspect_name.starts_with(aspect::seen)) {
        const auto [entry, is_new] = seen_.try_emplace(aspect_name);
        if (is_new) entry->second = std::move(seen_marks(usual_, aspect_name.substr(1))[route]);
        return std::string(entry->second.of_case(case_index));
    }
    const std::optional<std::string> value = usual_.usual_on_route(aspect_name, case_index, route);
    return value ? usual_.marks_against(*value, aspect_name, usual_.poll(aspect_name, case_index), route)
                 : std::string(usual_.replies().rollouts(), mark::unknown);
}

std::vector<std::string> WatchedRoute::aspects_now() const {
    std::vector<std::string> all = aspects;
    for (const std::string& path : std::span(usual_.aspects()).subspan(1)) {
        if (aspects[0].starts_with('/') && std::ranges::count(usual_.replies().baseline()->fields, path) == 0)
            all.push_back(path);
    }
    return all;
}

std::string WatchedRoute::marks(int case_index) const {
    std::string all(usual_.replies().rollouts(), mark::hit);
    for (const std::string& name : aspects_now()) combine_marks(all, marks_in(name, case_index));
    return all;
}

std::string WatchedRoute::gate_in_doubt() const {
    constexpr double risk = 0.001;
    const Replies& replies = usual_.replies();
    for (const auto& [kind, name] :
         {std::pair{RateKind::PassRate, aspect::pass}, {RateKind::Agreement, aspect::reply}}) {
        const Metric gate = gate_for(replies.eval().gates(kind), replies.suite().routes[route].name);
        // A burst can lower a rate that the test watches too, and the test has waited that out.
        if (!gate || (std::ranges::count(aspects, name) > 0 && *gate < 1)) continue;
        std::string first;
        for (int index = 0; index < replies.cases(); ++index) first += marks_in(name, index).at(0);
        const MarkCount count(first);
        if (count.hits < count.known &&
            beta_quantile(count.hits + 1, count.known - count.hits, 1 - risk) < *gate)
            return fmt::format(
                "{} in only {} of its cases' {} first replies, so it may be under its {} gate of {}",
                kind == RateKind::PassRate ? "passed" : "agreed", count.hits, count.known, name_of(kind),
                *gate);
    }
    return "";
}

}  // namespace isoprobe
