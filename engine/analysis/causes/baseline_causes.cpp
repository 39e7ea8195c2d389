// Why a route's replies are not those of its baseline.
#include <fmt/format.h>

#include "engine/analysis/causes/app_causes.h"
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

bool has_held(const RouteResult& route) {
    const std::optional<BaselineResult>& against = route.against_baseline;
    return route.held_baseline() && against->after.mean.value_or(0) > against->before.mean.value_or(1) - 0.03;
}

/// Another route that reports the same model, and still gives the old replies to these cases.
const RouteResult* unchanged_twin(const Shares& shares, const RouteResult& route,
                                  const std::vector<int>& cases) {
    const auto model_of = [](const RouteResult& each) {
        const auto models = each.served.find("model");
        return models == each.served.end() || models->second.size() != 1 ? "" : models->second.begin()->first;
    };
    for (const RouteResult& other : shares.result().routes) {
        const auto kept = std::ranges::count_if(cases, [&](int index) {
            const int form = steady_form(shares, other.route, index);
            return form != Replies::missing && form != steady_form(shares, route.route, index);
        });
        if (2 * kept > std::ssize(cases) && !model_of(route).empty() && model_of(other) == model_of(route) &&
            has_held(other))
            return &other;
    }
    return nullptr;
}

/// Takes out the changes that a route had too whose replies did not change, and says so.
std::string clear_by_healthy_routes(const Shares& shares, std::vector<RecordedDifference>& changes) {
    constexpr int most_routes_asked = 4;
    std::string cleared;
    int asked = 0;
    for (const RouteResult& other : shares.result().routes) {
        if (changes.empty() || !has_held(other) || ++asked > most_routes_asked) continue;
        const std::vector<RecordedDifference> theirs = differences_from_baseline(shares.usual(), other.route);
        std::erase_if(changes, [&](const RecordedDifference& each) {
            if (std::ranges::count(theirs, each.sentence, &RecordedDifference::sentence) == 0) return false;
            cleared += " " + each.sentence + ", but so it is on " +
                       shares.replies().suite().routes[other.route].name + ", whose replies held.";
            return true;
        });
    }
    return cleared;
}

/// Takes out the changes that a route lacks which now gives the same new replies, and says so.
std::string clear_by_routes_alike(const Shares& shares, int route, const std::vector<int>& cases,
                                  std::vector<RecordedDifference>& changes) {
    for (const RouteResult& other : shares.result().routes) {
        if (other.route == route || !other.broke_baseline() || changes.empty()) continue;
        const auto alike = std::ranges::count_if(cases, [&](int index) {
            return steady_form(shares, other.route, index) == steady_form(shares, route, index);
        });
        if (cases.empty() || 10 * alike < 8 * std::ssize(cases)) continue;
        const std::vector<RecordedDifference> theirs = differences_from_baseline(shares.usual(), other.route);
        std::string cleared;
        std::erase_if(changes, [&](const RecordedDifference& each) {
            if (std::ranges::count(theirs, each.key, &RecordedDifference::key) > 0) return false;
            cleared += " " + each.sentence + ", but " + shares.replies().suite().routes[other.route].name +
                       " gives the same new replies without that.";
            return true;
        });
        return cleared;
    }
    return "";
}

/// Keeps only those changes that could be behind what the episodes show, and returns that in words.
std::string narrow_by_episodes(const Shares& shares, int route, const std::vector<int>& cases,
                               std::vector<RecordedDifference>& changes) {
    if (!shares.replies().eval().app) return "";
    const std::optional<EpisodeChange> change = change_from_baseline(shares, route, cases);
    if (!change) return " The episodes do not show whether the app or the model changed.";
    const bool is_of_first_request = change->of == EpisodeChange::Of::Request && change->turn == 0;
    const bool clears_the_model = change->of != EpisodeChange::Of::Reply && !is_of_first_request;
    std::erase_if(changes, [&](const RecordedDifference& each) {
        return clears_the_model || each.suggests == CauseKind::AppInput;
    });
    if (change->of == EpisodeChange::Of::Reply) return " " + change_in_words(*change) + ".";
    // A date in the prompt differs in every run, so another reported model says more.
    const bool model_leads = !changes.empty() && changes[0].suggests == CauseKind::ModelVersion;
    changes.insert(changes.begin() + int{model_leads},
                   {"turns", "the app", CauseKind::AppInput, change_in_words(*change)});
    return "";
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
    if (!shares.usual().route_in_baseline(route.route) || !replies.baseline_compares_alike() ||
        shares.left_on(route.route) == 0)
        return;
    const SteadyPart steady(shares, route.route, [&](int index, int /*form*/) {
        return shares.unusual_in_baseline(route.route, index).value_or(1) <= steady_in_baseline;
    });
    // One case that settles on another reply may be chance, unless the check against the baseline says not.
    const bool is_broken = route.broke_baseline();
    const bool has_moved = steady.is_beyond_chance() &&
                           (is_broken || route.stability == Stability::Stable || steady.cases.size() >= 3);
    std::vector<RecordedDifference> changes = differences_from_baseline(shares.usual(), route.route);
    std::string cleared = is_broken ? clear_by_healthy_routes(shares, changes) : "";
    cleared += clear_by_routes_alike(shares, route.route, steady.cases, changes);
    const std::string by_episodes = narrow_by_episodes(shares, route.route, steady.cases, changes);
    const CauseKind kind = changes.empty() ? CauseKind::NotObservable : changes[0].suggests;
    const bool names_a_lever = kind != CauseKind::NotObservable && kind != CauseKind::Backend;
    if (!has_moved && !(names_a_lever && is_broken && excess_over_baseline(shares, route.route) > 0)) return;

    Cause cause{.kind = kind,
                .routes = {route.route},
                .scope = Cause::Scope::Baseline,
                .sole_difference = sole_difference(changes)};
    cause.evidence = has_moved ? fmt::format("On {} the reply is now steadily another than in the baseline.",
                                             counted(std::ssize(steady.cases), "case"))
                               : "The replies vary more than in the baseline.";
    cause.evidence += by_episodes + differences_in_words(changes) + cleared;
    if (changes.empty() && cleared.empty() && shares.usual().facts_in_baseline(route.route) != nullptr)
        cause.evidence += " No recorded change was found that explains it.";
    if (const RouteResult* twin =
            kind == CauseKind::NotObservable ? unchanged_twin(shares, route, steady.cases) : nullptr) {
        cause.kind = CauseKind::Backend;
        cause.evidence += " " + replies.suite().routes[twin->route].name +
                          " reports the same model, and still gives the old replies.";
    }
    for (const RecordedDifference& each : changes) cause.detail.attributes.push_back(each.attribute);
    if (has_moved) cause.detail.cases = steady.cases;
    cause.detail.may_be_the_app =
        replies.eval().app && !change_from_baseline(shares, route.route, steady.cases);
    if (has_moved && !(replies.eval().app && replies.eval().level == Level::Bytes))
        cause.detail.fork = fork_from_baseline(shares, route.route, steady.cases[0]);
    const int number = shares.add(std::move(cause));
    shares.take(number, route.route, steady.replies);
    if (!has_moved)
        shares.take(number, route.route, shares.even_claim(excess_over_baseline(shares, route.route)));
}

}  // namespace isoprobe
