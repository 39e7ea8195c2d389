#pragma once

#include "engine/probe/probe_options.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// If nothing has to be retried. What cannot be told is empty.
struct Spending {
    std::int64_t requests = 0;
    double prompt_tokens = 0;                     ///< a guess, from the prompts' length
    std::optional<double> most_reply_tokens = 0;  ///< if every reply reaches `max_tokens`
    std::optional<double> prompt_cost = 0;
    std::optional<double> most_cost = 0;

    Spending& operator+=(const Spending& other);
};

struct RouteEstimate {
    std::string name;
    Spending spending;
    std::int64_t canaries = 0;  ///< among its requests
    std::vector<std::string> notes;
};

struct Estimate {
    std::vector<RouteEstimate> routes;
    Spending total;
    std::vector<std::string> notes;  ///< sentences: what would be run, where keys would go, what is left out
};

/// For so many requests, spread evenly over the eval's cases.
Spending spending_on(const Route& route, const Eval& eval, std::int64_t requests);

/// What `probe` would send. It sends nothing, runs nothing and needs no key.
Estimate estimate(const Suite& suite, ProbeOptions options);

}  // namespace isoprobe
