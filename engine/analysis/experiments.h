// The judges of a diagnosis's experiments. Each reads the stored trials, and makes one test at a size that
// was fixed before the first request.
#pragma once

#include "engine/analysis/attribute_split.h"
#include "engine/analysis/trials.h"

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
Grain choose_grain(const RouteTrials& trials);
/// `several_backends`: outputs split by what served them, so only replies of one backend are compared.
Experiment judge_prompt_cache(const RouteTrials& trials, Grain grain, bool several_backends);
Experiment judge_batch_load(const RouteTrials& trials, Grain grain, bool several_backends);
Experiment judge_sampling(const RouteTrials& trials);
/// One for each route.
std::vector<Experiment> judge_generators(const std::vector<RouteTrials>& routes);

/// The replies of an arm, by case.
Sightings replies_in(const RouteTrials& trials, const std::string& arm);
/// The cases on which two routes each repeated themselves when asked alone, and yet differed.
std::vector<int> cases_differing_alone(const Replies& replies, int first, int second);

/// Nothing unless the route is local.
std::optional<KernelTrace> read_kernel_trace(const RouteTrials& trials);

}  // namespace isoprobe
