#pragma once

#include "engine/schedule/case_request.h"
#include "engine/schedule/schedule.h"

namespace isoprobe {

/// One case on these routes, with nothing that scores. None of them is left out as a fallback.
inline Suite one_case_suite(const Suite& suite, int eval, int case_index, std::vector<Route> routes) {
    const Eval& whole = suite.evals[eval];
    for (Route& route : routes) route.fallback = false;
    return {.function = suite.function,
            .routes = std::move(routes),
            .evals = {{.name = whole.name,
                       .sampling = whole.sampling,
                       .level = whole.exact_level(),
                       .extract = whole.extract,
                       .rollouts = 1,
                       .cases = {whole.cases[case_index]}}}};
}

/// Asks each route of such a suite once, for someone who is waiting, so it does not outlast throttling.
class OneCaseSchedule : public Schedule {
public:
    OneCaseSchedule(const Suite& suite, int attempts, RouteClient::Done done)
        : suite_(suite), attempts_(attempts), done_(std::move(done)) {}

    void begin(Prober& prober) override {
        const Eval& eval = suite_.evals[0];
        for (const int route : prober.routes()) {
            Request request = case_request(suite_, route, {}, eval.sampling_for(suite_.routes[route]));
            request.attempts = attempts_;
            request.outlasts_throttling = false;
            prober.ask(route, std::move(request), done_);
        }
    }
    bool advance(Prober& prober) override { return prober.is_waiting(); }

private:
    const Suite& suite_;
    int attempts_;
    RouteClient::Done done_;
};

}  // namespace isoprobe
