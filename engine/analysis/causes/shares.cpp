#include "engine/analysis/causes/shares.h"

#include <algorithm>
#include <numeric>

#include "engine/analysis/gate/baseline_check.h"

namespace isoprobe {
namespace {

constexpr int unexplained = -1;

double sum_of(std::span<const double> values) {
    return std::reduce(values.begin(), values.end());
}

}  // namespace

Shares::Shares(const UsualReplies& usual, const EvalResult& result)
    : usual_(usual), result_(result), routes_(usual.replies().suite().routes.size()) {
    for (const RouteResult& route : result.routes) {
        RouteShares& shares = routes_[route.route];
        shares.marks = route.agreement_marks;
        shares.known = MarkCount(shares.marks).known;
        for (const char each : shares.marks) shares.left.push_back(double(each == mark::miss));
    }
}

std::size_t Shares::cell_of(int route, const Outcome* outcome) const {
    return outcome - replies().outcomes(route, 0).data();
}

double Shares::left_on(int route) const {
    return sum_of(routes_[route].left);
}

std::pair<double, double> Shares::rate_left(int route) const {
    const double replies = left_on(route) + MarkCount(routes_[route].marks).hits;
    return {replies == 0 ? 0 : left_on(route) / replies, replies};
}

int Shares::add(Cause cause) {
    const auto same = std::ranges::find_if(causes_, [&](const Cause& known) {
        return known.kind == cause.kind && known.routes == cause.routes &&
               (known.scope == cause.scope || cause.shown);
    });
    const auto number = static_cast<int>(same - causes_.begin());
    if (same == causes_.end()) {
        causes_.push_back(std::move(cause));
    } else if (cause.shown) {
        *same = std::move(cause);
    } else {
        same->evidence += " " + cause.evidence;
        if (!same->detail.fork)
            std::tie(same->detail.fork, same->detail.cases) = std::tie(cause.detail.fork, cause.detail.cases);
    }
    return number;
}

void Shares::take(int cause, int route, const Claim& claim) {
    RouteShares& shares = routes_[route];
    std::vector<double>& taken = shares.taken.try_emplace(cause, replies().cases()).first->second;
    for (std::size_t cell = 0; cell < shares.left.size(); ++cell) {
        const double part = shares.left[cell] * std::clamp(claim[cell], 0.0, 1.0);
        taken[case_of(cell)] += part;
        shares.left[cell] -= part;
    }
}

void Shares::take_displaced(int cause, int route, const Claim& touched) {
    const std::size_t rollouts = replies().rollouts();
    std::map<int, Claim> claims;
    for (int index = 0; index < replies().cases(); ++index) {
        const std::span own = std::span(touched).subspan(index * rollouts, rollouts);
        if (sum_of(own) < 2 || usual_.usual_in_baseline(aspect::reply, index)) continue;
        std::vector<int> untouched;
        for (const RouteResult& each : result_.routes) {
            for (std::size_t rollout = 0; rollout < rollouts; ++rollout)
                untouched.push_back(each.route == route && own[rollout] > 0
                                        ? Replies::missing
                                        : replies().forms(each.route, index)[rollout]);
        }
        const std::vector<Tally> forms = tally(untouched);
        const Tally leader = forms.empty() ? Tally() : std::ranges::max(forms, {}, &Tally::count);
        for (std::size_t place = 0; place < untouched.size() && leader.count > 1; ++place) {
            if (untouched[place] != leader.form) continue;
            Claim& claim =
                claims.try_emplace(result_.routes[place / rollouts].route, touched.size()).first->second;
            claim[index * rollouts + place % rollouts] = 1;
        }
    }
    for (const auto& [whose, claim] : claims) take(cause, whose, claim);
}

std::optional<int> Shares::cause_on(int route, std::initializer_list<CauseKind> kinds) const {
    const auto found = std::ranges::find_if(causes_, [&](const Cause& cause) {
        return std::ranges::count(kinds, cause.kind) > 0 && cause.concerns(route);
    });
    return found == causes_.end() ? std::nullopt : std::optional<int>(found - causes_.begin());
}

Metric Shares::unusual_in_baseline(int route, int case_index) const {
    const MarkCount count(baseline_marks(usual_, aspect::reply, route, case_index));
    if (count.known == 0) return std::nullopt;
    // The marks are against the route's own usual reply, which may not be everyone's.
    const bool had_its_own = usual_.usual_in_baseline(aspect::reply, case_index) !=
                             usual_.usual_on_route(aspect::reply, case_index, route);
    return had_its_own ? 1 : 1 - count.rate();
}

/// How many of each cause's replies the baseline had too. Sets the baseline's share.
std::map<int, double> Shares::old_parts(int route, Attribution& attribution) const {
    const RouteShares& shares = routes_[route];
    const std::size_t rollouts = replies().rollouts();
    std::map<int, double> old;
    double unplaced = 0, before = 0, compared = 0;
    for (int index = 0; index < replies().cases(); ++index) {
        const Metric rate = unusual_in_baseline(route, index);
        const MarkCount now(shares.marks.substr(index * rollouts, rollouts));
        if (!rate || now.known == 0) continue;
        const double expected = *rate * now.known, unusual = now.known - now.hits;
        before += expected;
        compared += now.known;
        unplaced += std::max(0.0, expected - unusual);
        for (const auto& [cause, taken] : shares.taken)
            old[cause] += unusual == 0 ? 0 : taken[index] * std::min(1.0, expected / unusual);
    }
    if (2 * compared <= shares.known) return {};
    attribution.baseline = before / compared;
    // Noise strikes other cases each time, so what is not in the same case may still be the same noise.
    for (const bool only_noise : {true, false}) {
        for (const auto& [cause, taken] : shares.taken) {
            if (only_noise && cause != unexplained && causes_[cause].kind != CauseKind::Sampling) continue;
            if (cause != unexplained && causes_[cause].scope == Cause::Scope::Baseline) continue;
            const double placed = std::clamp(sum_of(taken) - old[cause], 0.0, unplaced);
            old[cause] += placed;
            unplaced -= placed;
        }
    }
    return old;
}

Attribution Shares::attribute(int route) {
    const RouteShares& shares = routes_[route];
    if (shares.known == 0) return {};
    Attribution attribution{1 - MarkCount(shares.marks).rate()};
    take(unexplained, route, even_claim(1));
    std::map<int, double> old = old_parts(route, attribution);
    std::map<std::pair<CauseKind, bool>, Attribution::Part> parts;
    const std::optional<int> admitted = cause_on(route, {CauseKind::NotObservable});
    for (const auto& [number, taken] : shares.taken) {
        const double share = sum_of(taken) / shares.known;
        if (share < 1e-12) continue;
        Cause unnamed{CauseKind::NotObservable};
        Cause& cause = number == unexplained && !admitted
                           ? unnamed
                           : causes_[number == unexplained ? *admitted : number];
        Attribution::Part& part =
            parts.try_emplace({cause.kind, cause.shown}, Attribution::Part{cause.kind, cause.shown})
                .first->second;
        part.share += share;
        cause.share = std::max(cause.share, share);
        if (!attribution.baseline) continue;
        const double added = std::max(0.0, share - old[number] / shares.known);
        part.new_share = part.new_share.value_or(0) + added;
        cause.new_share = std::max(cause.new_share.value_or(0), added);
    }
    for (const auto& [key, part] : parts) attribution.parts.push_back(part);
    std::ranges::stable_sort(attribution.parts, std::greater{}, &Attribution::Part::share);
    return attribution;
}

std::vector<Cause> Shares::conclude(std::vector<RouteResult>& routes) {
    for (RouteResult& route : routes) route.attribution = attribute(route.route);
    return std::move(causes_);
}

}  // namespace isoprobe
