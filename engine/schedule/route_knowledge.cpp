#include "engine/schedule/route_knowledge.h"

namespace isoprobe {

void RouteKnowledge::learn(const Observation& seen) {
    if (seen.status == Status::Error) return;
    const Reply& reply = seen.reply;
    gives_logprobs |= seen.arm == arms::check_logprobs && !reply.logprobs.empty();
    takes_temperature |= seen.arm == arms::check_temperature;
    takes_seed |= seen.arm == arms::check_seed;
    if (seen.status != Status::Ok) return;
    has_upstreams |= reply.served.contains("upstream");
    if (!served_) served_ = reply.served;
    attributes_vary |= reply.served != *served_;
    if (seen.purpose != Purpose::Experiment || seen.arm == arms::alone)
        attributes_vary |= prompt_tokens_.try_emplace(seen.case_index, reply.prompt_tokens).first->second !=
                           reply.prompt_tokens;
    note_output(seen);
}

void RouteKnowledge::note_output(const Observation& seen) {
    if (seen.arm != arms::warm_up && seen.arm != arms::alone && seen.arm != arms::loaded) return;
    int& times_in_warm_up = warm_up_outputs_[seen.case_index][seen.reply.text + seen.reply.tool_calls];
    if (seen.arm == arms::warm_up) return void(++times_in_warm_up);
    (seen.arm == arms::alone ? changes_alone_ : changes_under_load_) += int{times_in_warm_up < 2};
    load_seems_to_matter = changes_under_load_ >= changes_alone_ + std::max(6, changes_alone_ / 2);
}

}  // namespace isoprobe
