// What this user can do about a cause, by what is known of who runs its routes.
#pragma once

#include "engine/analysis/causes/serving_stack.h"

namespace isoprobe {

/// What holds for every cause where the need is an audit, not a budget.
inline constexpr const char* same_bits_remedy =
    "Where an audit needs the same bits, pin the whole stack (weights, engine build, kernels, hardware) and "
    "replay the recorded requests, or serve from deterministic hardware. Either is a route: test it like any "
    "other.";

struct Advisor {
    Advisor(const Replies& all_replies, const EvalResult& whole_result, const Cause& found);

    bool involves(const std::string& attribute) const;
    /// Someone else runs the servers.
    bool is_hosted() const;
    /// The backend to do without. Null if one route's replies are all there is to say which answer is right.
    const BackendResult* backend_to_avoid() const;
    /// A sentence on living with the variance. It does not ask for a budget that the suite has.
    std::string budget() const;
    /// What a hosted API leaves its user.
    std::string hosted_advice() const;

    const Replies& replies;
    const EvalResult& result;
    const Cause& cause;
    const Route& spec;
    const RouteResult& measured;
    Stack stack;
};

namespace remedy {
std::string response_cache(const Advisor& advisor);
std::string model_version(const Advisor& advisor);
std::string precision(const Advisor& advisor);
std::string cut_prompt(const Advisor& advisor);
std::string prompt_template(const Advisor& advisor);
std::string hidden_routing(const Advisor& advisor);
std::string content_filter(const Advisor& advisor);
std::string sampling(const Advisor& advisor);
std::string engine_switch(const Advisor& advisor);
std::string generator(const Advisor& advisor);
std::string settings(const Advisor& advisor);
std::string cut_reply(const Advisor& advisor);
std::string crossed_replies(const Advisor& advisor);
std::string fixed_reply(const Advisor& advisor);
std::string recorded_attribute(const Advisor& advisor);
std::string backend(const Advisor& advisor);
std::string grader(const Advisor& advisor);
std::string format(const Advisor& advisor);
std::string app_failure(const Advisor& advisor);
std::string app_input(const Advisor& advisor);
std::string unexplained(const Advisor& advisor);
}  // namespace remedy

}  // namespace isoprobe
