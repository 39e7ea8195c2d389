// The faults that an audit of the run has named.
#include <algorithm>

#include "engine/analysis/audit/audit_gate.h"
#include "engine/analysis/causes/causes.h"
#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/causes/steady_part.h"
#include "engine/base/text.h"

namespace isoprobe {

void explain_by_audit(const RouteResult& route, Shares& shares) {
    const RouteAudit* audited = audit_of(shares.replies().suite(), shares.result(), route.route);
    const std::optional<CauseKind> kind = audited_fault(audited);
    if (!kind) return;
    const bool samples = *kind == CauseKind::Sampling;
    if (samples && !asks_greedy(sampling_sent(shares.replies(), route.route))) return;
    // Only a rival that fits is an experiment: one thing of the reference was changed, and it then agreed.
    const int cause =
        shares.add({.kind = *kind,
                    .routes = {route.route},
                    .evidence = "In an audit against " + printable(shares.result().audit->reference) + ", " +
                                printable(audited->reason, 1000),
                    .shown = std::ranges::any_of(audited->rivals, &RivalResult::fits),
                    .scope = samples ? Cause::Scope::OneRoute : Cause::Scope::Routes});
    if (samples) shares.take(cause, route.route, shares.even_claim(1));
}

void explain_excess_by_audit(const RouteResult& route, Shares& shares) {
    const auto is_of_a_setting = [&](const Cause& cause) {
        return cause.kind == CauseKind::RequestParameters && cause.concerns(route.route);
    };
    if (std::ranges::any_of(shares.causes(), is_of_a_setting)) return;
    std::optional<int> cause;
    double excess = 1;
    for (const RouteResult& other : shares.result().routes) {
        const std::optional<int> audited = audited_difference(shares, route.route, other.route);
        if (!audited) continue;
        cause = audited;
        const auto [noise, replies] = shares.rate_left(other.route);
        excess = std::min(excess, excess_over(shares, route.route, noise, replies));
    }
    if (cause) shares.take(*cause, route.route, shares.even_claim(excess));
}

std::optional<int> audited_difference(const Shares& shares, int route, int other) {
    const std::optional<CauseKind> kind =
        audited_fault(audit_of(shares.replies().suite(), shares.result(), route));
    if (!kind || !shares.result().audit->vouches_for(shares.replies().suite().routes[other].name))
        return std::nullopt;
    return shares.cause_on(route, {*kind});
}

}  // namespace isoprobe
