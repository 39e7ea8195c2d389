#include "engine/analysis/sequential/sequential_forecast.h"

#include "engine/analysis/sequential/sequential_gate.h"
#include "engine/analysis/sequential/watched_route.h"

namespace isoprobe {

std::vector<SequentialForecast> forecast_sequential(const Suite& suite, bool includes_fallbacks) {
    Run run = blank_run(suite);
    for (std::size_t route = 0; route < suite.routes.size(); ++route)
        run.route_statuses[route].skipped = suite.routes[route].fallback && !includes_fallbacks;
    run.declared = declare_checks(suite, run.skipped_routes(), NamedBaseline());
    std::vector<SequentialForecast> forecasts;
    for (int eval = 0; eval < std::ssize(suite.evals); ++eval) {
        const Replies replies(run, eval);
        const UsualReplies usual(replies);
        for (const int route : routes_gated_in_sequence(run, eval)) {
            const WatchedRoute watched(usual, route);
            const SequentialPlan& plan = watched.plan;
            forecasts.push_back({eval, route, watched.why_unfit,
                                 watched.why_unfit.empty() ? expected_requests(plan) : 0,
                                 plan.watched_cases(), static_cast<int>(plan.flaky.cases.size()),
                                 plan.steady.drop(), plan.flaky.drop()});
        }
    }
    return forecasts;
}

}  // namespace isoprobe
