#include "engine/analysis/set_aside.h"

#include <fmt/format.h>

namespace isoprobe {

void count_set_aside(const Run& run, RouteResult& route) {
    const SetAside& aside = run.route_statuses[route.route].set_aside;
    if (aside.records > 0)
        route.notes.push_back(
            fmt::format("has its agreement measured on {} records of its most repeated prompts; the other {} "
                        "count only in its totals and pass rate",
                        route.planned, aside.records));
    route.planned += aside.records;
    route.ok += aside.ok;
    route.cached += aside.cached;
    route.errors += aside.records - aside.ok - aside.cached;
    route.passes += aside.passes;
    if (run.suite->evals[0].is_scored()) route.unscored += aside.ok - aside.scored;
    route.pass_rate = {.hits = route.passes,
                       .replies = route.pass_rate.replies + aside.scored,
                       .cases = route.pass_rate.cases};
    if (route.pass_rate.replies > 0) route.pass_rate.mean = double(route.passes) / route.pass_rate.replies;
    route.pass_hat.clear();
    route.uneven = false;
    if (aside.records == 0) return;
    if (route.stability == Stability::Stable) route.stability = Stability::Unknown;
    route.repeat_bound = route.new_case_bound = std::nullopt;
}

}  // namespace isoprobe
