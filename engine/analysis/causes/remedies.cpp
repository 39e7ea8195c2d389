#include "engine/analysis/causes/remedies.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/causes/serving_stack.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

class Advisor {
public:
    Advisor(const Replies& replies, const EvalResult& result, int route)
        : replies_(replies),
          result_(result),
          spec_(replies.suite().routes[route]),
          measured_(result.of_route(route)),
          stack_(stack_of(spec_, measured_)) {}

    /// For a cause that came without one.
    std::string remedy(CauseKind kind) const {
        switch (kind) {
            case CauseKind::ResponseCache:
                return "Turn the gateway's response cache off for this route, and run again.";
            case CauseKind::ModelVersion: return "Ask for a dated snapshot of the model, not an alias.";
            case CauseKind::PromptTemplate:
                return "Give every server behind this route the same chat template and system text.";
            case CauseKind::HiddenRouting: return pin_backend();
            case CauseKind::Sampling: return stop_sampling();
            case CauseKind::PromptCache:
            case CauseKind::BatchLoad: return switch_off(kind);
            case CauseKind::Rng:
                return "A seed means the same only to one generator. Run the same engine and version on "
                       "every "
                       "route, or set `temperature: 0`. If their default top_k, top_p or min_p differ, send "
                       "these too.";
            case CauseKind::RecordedAttribute:
                return "Hold that attribute fixed, and see whether the output still changes. `isoprobe "
                       "diagnose` "
                       "tests a live route for cache and load effects.";
            default: return live_with_it();
        }
    }

    /// What a hosted API leaves its user. It begins with a space, and is empty for any other stack.
    std::string hosted_advice() const {
        if (stack_ != Stack::Hosted) return "";
        return " Bitwise determinism is not on offer from a hosted API: " + budget() + ", and pin " +
               snapshot() + " and a region.";
    }

private:
    std::string budget() const {
        const RateKind kind = replies_.eval().main_rate();
        const std::optional<Budget>& found = measured_.rate_to_calibrate(kind).budget;
        if (!found || found->provisional || found->gate == 0)
            return "set a variance budget with `isoprobe calibrate`";
        return fmt::format("budget for it with `{}: {:.2f}`", name_of(kind), found->gate);
    }

    std::string snapshot() const {
        const auto models = measured_.served.find("model");
        if (models == measured_.served.end() || models->second.size() > 1 ||
            models->second.contains(spec_.model))
            return "a dated snapshot";
        return "the snapshot that answered (" + in_quotes(models->second.begin()->first, 80) + ")";
    }

    std::string pin_backend() const {
        if (measured_.served.contains("upstream"))
            return "Pin one upstream provider and turn the gateway's fallbacks off, or give the route a "
                   "variance budget.";
        if (stack_ == Stack::Hosted) return "Use a regional deployment, not a global or cross-region one.";
        return "Pin the backend or region that serves this route, or give every replica the same hardware, "
               "weights "
               "and engine build. Failing that, give it a variance budget.";
    }

    std::string stop_sampling() const {
        if (asks_greedy(sampling_sent(replies_.eval(), spec_)))
            return "Check that no gateway drops the parameter, that the model does not ignore it, and that "
                   "the server adds no penalty of its own.";
        if (!RouteTrials(replies_, measured_.route)
                 .refusal(arms::check_temperature, "temperature", "0")
                 .empty())
            return "This model does not take temperature 0. Use one that does, or " + budget() + ".";
        return "Set `sampling: {temperature: 0}` if the function should repeat itself.";
    }

    std::string switch_off(CauseKind kind) const {
        if (stack_ == Stack::Hosted) return "The provider alone controls this.";
        if (has_switch(spec_, kind))
            return "The route is already started with its engine's switch for this. Check that the engine "
                   "supports it for this model and hardware.";
        std::string text = switch_for(stack_, kind) + measured_cost(replies_, result_, measured_.route, kind);
        if (stack_ == Stack::Unknown)
            text += " From a hosted API bitwise determinism is not on offer: " + budget() + ", and pin " +
                    snapshot() + " and a region.";
        return text;
    }

    std::string live_with_it() const {
        if (!replies_.run().design.knows_requests())
            return "Check the sampling parameters that were sent, or give the route a variance budget.";
        if (!replies_.run().design.experiments)
            return "Run `isoprobe diagnose` to test load, caching and sampling.";
        if (stack_ == Stack::Hosted) return "What varies lies with the provider.";
        return "Try more --rounds or --filler, while nothing else uses the server. Meanwhile " + budget() +
               ".";
    }

    const Replies& replies_;
    const EvalResult& result_;
    const Route& spec_;
    const RouteResult& measured_;
    Stack stack_;
};

}  // namespace

void fit_remedy(const Replies& replies, const EvalResult& result, Cause& cause) {
    const Advisor advisor(replies, result, cause.routes[0]);
    if (cause.remedy.empty()) cause.remedy = advisor.remedy(cause.kind);
    constexpr std::array beyond_the_user{CauseKind::HiddenRouting, CauseKind::PromptCache,
                                         CauseKind::BatchLoad,     CauseKind::Rng,
                                         CauseKind::Backend,       CauseKind::NotObservable};
    if (std::ranges::count(beyond_the_user, cause.kind) > 0) cause.remedy += advisor.hosted_advice();
}

}  // namespace isoprobe
