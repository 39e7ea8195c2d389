// The judges of a diagnosis's experiments. Each reads the stored trials, and makes one test at a size that
// was fixed before the first request.
#pragma once

#include <set>
#include <tuple>

#include "engine/analysis/causes/attributes.h"
#include "engine/analysis/causes/trials.h"

namespace isoprobe {

/// The suite's parameters, less those that the route's protocol has no field for.
Sampling sampling_sent(const Eval& eval, const Route& route);
bool can_send(const Route& route, const std::string& parameter);
/// Whether a schema or tools may forbid the likeliest token.
bool is_constrained(const Sampling& sampling, const Route& route);
/// Whether these parameters ask for the likeliest token at each step.
bool asks_greedy(const Sampling& sampling);
/// They do not, or the route's model takes no notice of them.
bool may_be_sampled(const Sampling& sampling, const Route& route);
/// A sentence on what they ask for.
std::string sampling_in_words(const Sampling& sampling, const Route& route);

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

struct TrialSetting {
    const RouteTrials& trials;
    ComparisonLevel level;
    Backends backends;
};

Experiment judge_prompt_cache(const TrialSetting& setting);
Experiment judge_batch_load(const TrialSetting& setting);
/// Nothing unless it shows that load changes only the replies to prompts that are in the cache.
std::optional<Experiment> cache_under_load(const TrialSetting& setting);
/// The name of that experiment's first arm.
inline constexpr const char* cold_under_load = "new prompt, under load";
Experiment judge_sampling(const TrialSetting& setting);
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
