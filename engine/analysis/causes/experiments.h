// The judges of a diagnosis's experiments. Each reads the stored trials, and makes one test at a size that
// was fixed before the first request.
#pragma once

#include <set>
#include <tuple>

#include "engine/analysis/causes/attribute_split.h"
#include "engine/analysis/causes/trials.h"

namespace isoprobe {

/// The suite's parameters, less those that the route's protocol has no field for.
Sampling sampling_sent(const Eval& eval, const Route& route);
bool can_send(const Route& route, const std::string& parameter);
/// Whether a schema or tools may forbid the likeliest token.
bool is_constrained(const Sampling& sampling, const Route& route);
/// Whether these parameters ask for the likeliest token at each step.
bool asks_greedy(const Sampling& sampling);

Experiment judge_response_cache(const RouteTrials& trials);
/// What the serial warm-up replies were steady enough to compare. It does not depend on any test's data.
ComparisonLevel choose_comparison_level(const RouteTrials& trials);

/// Whether two replies differ in nothing reported that could itself change them. Load or a cold cache may
/// send a request to another backend, and its effect must not be shown as theirs.
class Backends {
public:
    /// `known_to_differ`: outputs split by what served them.
    Backends(const RouteTrials& trials, ComparisonLevel level, bool known_to_differ);
    /// They are the same, or gave equal replies to this case in the warm-up.
    bool are_alike(int case_index, const Outcome& first, const Outcome& second) const {
        return first.served == second.served || alike_.contains({case_index, first.served, second.served});
    }

private:
    std::set<std::tuple<int, ValueId, ValueId>> alike_;
};

Experiment judge_prompt_cache(const RouteTrials& trials, ComparisonLevel level, const Backends& backends);
Experiment judge_batch_load(const RouteTrials& trials, ComparisonLevel level, const Backends& backends);
Experiment judge_sampling(const RouteTrials& trials);
/// One for each route.
std::vector<Experiment> judge_generators(const std::vector<RouteTrials>& routes);

/// The replies of an arm, by case.
RepliesByCase replies_in(const RouteTrials& trials, const std::string& arm);
/// Those of the load experiment, with each round's two side by side.
RepliesByCase replies_alone_and_loaded(const RouteTrials& trials);
/// The cases on which two routes each repeated themselves when asked alone, and yet differed.
std::vector<int> cases_differing_alone(const Replies& replies, int first, int second);

/// Nothing unless the route is local.
std::optional<KernelTrace> read_kernel_trace(const RouteTrials& trials);

}  // namespace isoprobe
