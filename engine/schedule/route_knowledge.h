// What earlier stages of a diagnosis found out about a route in one eval. It decides which requests are worth
// sending, never how many rounds an experiment has.
#pragma once

#include "engine/schedule/fragile_cases.h"

namespace isoprobe {

class RouteKnowledge {
public:
    void learn(const Observation& seen);

    FragileCases cases;
    bool gives_logprobs = false;
    bool takes_temperature = false;  ///< the one that the suite does not use: 0, or else 1
    bool takes_seed = false;
    bool attributes_vary = false;
    bool has_upstreams = false;
    bool load_seems_to_matter = false;

private:
    void note_output(const Observation& seen);

    std::optional<Attributes> served_;
    std::map<int, std::optional<int>> prompt_tokens_;            // by case
    std::map<int, std::map<std::string, int>> warm_up_outputs_;  // the same
    int changes_alone_ = 0, changes_under_load_ = 0;
};

}  // namespace isoprobe
