#include "engine/analysis/causes/backends.h"

#include <algorithm>

#include "engine/analysis/statistics/distributions.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_backends = 64;

struct BackendCount {
    BackendResult result;
    int scored = 0, passes = 0, compared = 0, agreed = 0;
};

bool is_new_backend(const UsualReplies& usual, int route, const BackendResult& backend) {
    const RouteFacts* facts = usual.facts_in_baseline(route);
    if (facts == nullptr) return false;
    const auto values = facts->find("reported " + backend.attribute);
    return values != facts->end() && std::ranges::count(values->second, backend.value) == 0;
}

std::map<std::string, BackendCount> count_by(const Replies& replies, const RouteResult& route,
                                             const std::string& attribute) {
    std::map<std::string, BackendCount> counts;
    for (int index = 0; index < replies.cases(); ++index) {
        for (int rollout = 0; rollout < replies.rollouts(); ++rollout) {
            const Outcome& outcome = replies.outcomes(route.route, index)[rollout];
            const Attributes& served = replies.run().attributes[outcome.served];
            if (!outcome.ok() || !served.contains(attribute)) continue;
            const char agreement = route.agreement_marks[std::size_t(index) * replies.rollouts() + rollout];
            BackendCount& count = counts[served.at(attribute)];
            ++count.result.replies;
            count.scored += int{outcome.has_score()};
            count.passes += int{replies.passes(outcome)};
            count.compared += int{agreement != mark::unknown};
            count.agreed += int{agreement == mark::hit};
            if (outcome.has_score() ? !replies.passes(outcome) : agreement == mark::miss)
                ++count.result.misses[{index, replies.forms(route.route, index)[rollout]}];
        }
    }
    return counts;
}

}  // namespace

std::vector<BackendResult> measure_backends(const UsualReplies& usual, const RouteResult& route) {
    const auto share = [](int hits, int total) { return total == 0 ? Metric() : double(hits) / total; };
    std::vector<BackendResult> backends;
    for (const auto& [attribute, values] : route.served) {
        if (values.size() < 2 || values.size() > most_backends) continue;
        for (auto& [value, count] : count_by(usual.replies(), route, attribute)) {
            BackendResult& backend = backends.emplace_back(std::move(count.result));
            backend.attribute = attribute;
            backend.value = value;
            backend.pass_rate = share(count.passes, count.scored);
            backend.agreement = share(count.agreed, count.compared);
            if (count.scored > 0)
                backend.pass_interval = binomial_interval(count.passes, count.scored - count.passes);
            if (count.compared > 0)
                backend.agreement_interval = binomial_interval(count.agreed, count.compared - count.agreed);
            backend.is_new = is_new_backend(usual, route.route, backend);
        }
    }
    std::ranges::stable_sort(backends, {}, [](const BackendResult& each) {
        return std::pair(std::string_view(each.attribute), -each.replies);
    });
    return backends;
}

const BackendResult* worst_backend(const RouteResult& route, const std::string& attribute) {
    // By the top of the interval, so that a few unlucky replies do not make the worst.
    const auto at_best = [](const BackendResult& backend) {
        return backend.pass_interval.value_or(Interval{0, 1}).high +
               backend.agreement_interval.value_or(Interval{0, 1}).high / 4;
    };
    const BackendResult* worst = nullptr;
    for (const BackendResult& each : route.backends) {
        if (each.attribute == attribute && (worst == nullptr || at_best(each) < at_best(*worst)))
            worst = &each;
    }
    return worst;
}

std::vector<const BackendResult*> backends_as_bad_as(const RouteResult& route, const BackendResult& worst) {
    const auto interval_of = [](const BackendResult& each) {
        return each.pass_interval.value_or(each.agreement_interval.value_or(Interval{0, 1}));
    };
    double best = 0;
    for (const BackendResult& each : route.backends) {
        if (each.attribute == worst.attribute) best = std::max(best, interval_of(each).low);
    }
    std::vector<const BackendResult*> bad{&worst};
    for (const BackendResult& each : route.backends) {
        const double gap = best - interval_of(each).high;
        if (&each != &worst && each.attribute == worst.attribute && gap > 0.05 &&
            3 * gap > best - interval_of(worst).high)
            bad.push_back(&each);
    }
    return bad;
}

const BackendResult* blamed_backend(const RouteResult& route, const Cause& cause) {
    const bool splits_by_backend =
        cause.kind == CauseKind::HiddenRouting || cause.kind == CauseKind::ModelVersion;
    if (!splits_by_backend || cause.scope != Cause::Scope::OneRoute) return nullptr;
    for (const std::string& attribute : cause.detail.attributes) {
        if (const BackendResult* worst = worst_backend(route, attribute)) return worst;
    }
    return nullptr;
}

}  // namespace isoprobe
