#include "engine/store/run.h"

#include <algorithm>
#include "engine/base/error.h"

namespace isoprobe {

void Grid::widen(int more_rollouts) {
    std::vector<Outcome> wider(static_cast<std::size_t>(cases) * (rollouts + more_rollouts));
    for (int each = 0; each < cases; ++each)
        std::ranges::copy(of_case(each), wider.begin() + std::ptrdiff_t{each} * (rollouts + more_rollouts));
    cells = std::move(wider);
    rollouts += more_rollouts;
}

std::vector<int> Run::skipped_routes() const {
    std::vector<int> skipped;
    for (int route = 0; route < std::ssize(route_statuses); ++route) {
        if (route_statuses[route].skipped) skipped.push_back(route);
    }
    return skipped;
}

void require_holdable(const Suite& suite) {
    const auto routes = double(suite.routes.size());
    if (double(suite.evals.size()) * routes * (routes - 1) / 2 > 1e6)
        throw InputError("the run would compare over a million pairs of routes. Use fewer routes or evals.");
    double requests = 0;
    for (const Eval& eval : suite.evals) requests += double(eval.cases.size()) * eval.rollouts * routes;
    if (requests > most_requests_held)
        throw InputError("the run plans over 100 million requests. Use fewer cases or rollouts.");
}

void require_representative(const Run& run, const std::string& consequence) {
    if (run.design.is_sequential())
        throw InputError(
            {run.path},
            "this is a sequential run, which chose its requests by their results, so " + consequence,
            "Name a run of `isoprobe eval` without --sequential");
    if (run.design.is_sampled)
        throw InputError({run.path},
                         "this import holds only a sample of its log case by case, so " + consequence,
                         "Import the repeated prompts on their own, with --where");
    if (run.design.is_audit())
        throw InputError({run.path}, "this is an audit, which asked its own questions, so " + consequence,
                         "Name a run of `isoprobe eval`");
    if (!run.design.is_representative())
        throw InputError({run.path},
                         "this is a diagnosis, which asked only a few fragile cases, so " + consequence,
                         "Name a run of `isoprobe eval`");
}

void require_whole(const Run& run) {
    if (run.design.shard && !run.design.is_whole())
        throw InputError({run.path}, "this is only " + run.design.shard->in_words(),
                         "Join the shards with `isoprobe merge`, and name that run");
}

Run with_evals(Run run, const std::function<void(Eval&)>& change) {
    Suite suite = *run.suite;
    std::ranges::for_each(suite.evals, change);
    run.suite = std::make_shared<const Suite>(std::move(suite));
    return run;
}

Run blank_run(Suite suite) {
    require_holdable(suite);
    Run run;
    run.route_statuses.resize(suite.routes.size());
    run.trials.assign(suite.evals.size(), std::vector<Trials>(suite.routes.size()));
    run.judge_verdicts.resize(suite.evals.size());
    for (const Eval& eval : suite.evals) {
        const Grid grid{static_cast<int>(eval.cases.size()), eval.rollouts,
                        std::vector<Outcome>(eval.cases.size() * eval.rollouts)};
        run.grids.emplace_back(suite.routes.size(), grid);
    }
    run.declared = declare_checks(suite);
    run.suite = std::make_shared<Suite>(std::move(suite));
    return run;
}

}  // namespace isoprobe
