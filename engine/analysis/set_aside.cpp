#include "engine/analysis/set_aside.h"

#include <fmt/format.h>
#include <algorithm>

namespace isoprobe {

namespace {

/// The mean of the cases' pass rates. One that has records both in the grid and outside it counts twice.
double rate_by_case(const std::vector<SetAsideRecord>& aside, double threshold, const RouteResult& in_grid) {
    std::vector<std::pair<int, bool>> marks;
    for (const SetAsideRecord& record : aside) {
        if (record.status == Status::Ok && record.score >= 0)
            marks.emplace_back(record.prompt, record.score >= threshold);
    }
    std::ranges::sort(marks);
    double cases = in_grid.pass_rate.cases, sum = in_grid.pass_hat.empty() ? 0 : in_grid.pass_hat[0] * cases;
    for (auto first = marks.begin(); first != marks.end(); ++cases) {
        const auto passes = std::ranges::lower_bound(first, marks.end(), std::pair(first->first, true));
        const auto last = std::ranges::upper_bound(passes, marks.end(), std::pair(first->first, true));
        sum += double(last - passes) / double(last - first);
        first = last;
    }
    return sum / cases;
}

}  // namespace

void count_set_aside(const Run& run, RouteResult& route) {
    const std::vector<SetAsideRecord>& aside = run.route_statuses[route.route].set_aside;
    const Eval& eval = run.suite->evals[0];
    if (!aside.empty()) {
        route.notes.push_back(
            fmt::format("has its agreement measured on {} records of its most repeated prompts; the other {} "
                        "count only in its totals and pass rate",
                        route.planned, aside.size()));
        if (route.stability == Stability::Stable) route.stability = Stability::Unknown;
        route.repeat_bound = route.new_case_bound = std::nullopt;
        route.uneven = true;
    }
    for (const SetAsideRecord& record : aside) {
        const bool is_ok = record.status == Status::Ok;
        ++route.planned;
        route.ok += int{is_ok};
        route.cached += int{record.status == Status::Cached};
        route.errors += int{record.status == Status::Error};
        route.passes += int{is_ok && record.score >= eval.threshold};
        route.unscored += int{is_ok && eval.is_scored() && record.score < 0};
    }
    const int scored = eval.is_scored() ? route.ok - route.unscored : 0;
    route.pass_hat =
        scored > 0 ? std::vector{rate_by_case(aside, eval.threshold, route)} : std::vector<double>();
    route.pass_rate = {.mean = scored > 0 ? Metric(double(route.passes) / scored) : Metric(),
                       .hits = route.passes,
                       .replies = scored,
                       .cases = route.pass_rate.cases};
}

}  // namespace isoprobe
