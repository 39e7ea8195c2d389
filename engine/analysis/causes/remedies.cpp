#include "engine/analysis/causes/remedies.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/backends.h"
#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/episodes/episode_summary.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/providers/catalog.h"

namespace isoprobe {
namespace {

constexpr const char* accept_the_change =
    "If the new replies are right, accept them with `isoprobe calibrate RUN --write SUITE`.";

/// Empty unless the route asks for an alias, and the reply names what answered.
std::string snapshot_advice(const Advisor& advisor) {
    const auto models = advisor.measured.served.find("model");
    if (models == advisor.measured.served.end() || models->second.size() > 1 ||
        models->second.contains(advisor.spec.model))
        return "";
    return " Ask for the snapshot that answered, " + in_quotes(models->second.begin()->first, 80) +
           ", so that it cannot change.";
}

std::string model_in_baseline(const Advisor& advisor) {
    const auto& facts = advisor.replies.baseline()->facts;
    const auto route = facts.find(advisor.spec.name);
    if (route == facts.end() || !route->second.contains("reported model") ||
        route->second.at("reported model").size() != 1)
        return "the dated snapshot that the baseline had";
    return in_quotes(route->second.at("reported model")[0], 80) + ", which the baseline had";
}

std::vector<std::string> names_as_bad_as(const Advisor& advisor, const BackendResult& worst) {
    std::vector<std::string> names;
    for (const BackendResult* each : backends_as_bad_as(advisor.measured, worst))
        names.push_back(printable(dump(Json(each->value)), 80));
    return names;
}

/// The routes that agree may all be wrong, so right answers decide where there are any.
std::string choose_a_route(const Advisor& advisor) {
    const auto [worst, best] = std::ranges::minmax_element(
        advisor.result.routes, {}, [](const RouteResult& each) { return each.pass_rate.mean.value_or(0); });
    const bool can_tell = best->pass_rate.mean.value_or(0) - worst->pass_rate.mean.value_or(0) > 0.03;
    return (can_tell ? "Keep to the routes that pass most, such as " +
                           advisor.replies.suite().routes[best->route].name
                     : "Keep to the routes that agree") +
           ", or give each route a gate of its own.";
}

std::string pin_upstream(const Advisor& advisor) {
    const BackendResult* worst = advisor.backend_to_avoid();
    if (worst == nullptr || worst->attribute != "upstream")
        return "Pin one upstream provider on each route, and turn the router's fallbacks off.";
    const std::vector<std::string> names = names_as_bad_as(advisor, *worst);
    const std::string name = join(names);
    return (names.size() == 1 ? "Exclude the upstream provider " : "Exclude the upstream providers ") +
           list_in_words(names) + ", or pin a good one and turn the router's fallbacks off." +
           (advisor.spec.api == "openrouter"
                ? " In the route, that is `body: {provider: {ignore: [" + name + "]}}`."
                : "");
}

}  // namespace

Advisor::Advisor(const Replies& all_replies, const EvalResult& whole_result, const Cause& found)
    : replies(all_replies),
      result(whole_result),
      cause(found),
      spec(replies.suite().routes[cause.routes[0]]),
      measured(result.of_route(cause.routes[0])),
      stack(stack_of(spec, measured)) {}

bool Advisor::involves(const std::string& attribute) const {
    return std::ranges::count(cause.detail.attributes, attribute) > 0;
}

bool Advisor::is_hosted() const {
    return stack == Stack::Hosted || measured.served.contains("upstream");
}

const BackendResult* Advisor::backend_to_avoid() const {
    const bool has_reference =
        replies.eval().is_scored() || replies.baseline_compares_alike() || result.routes.size() > 1;
    if (!has_reference) return nullptr;
    const BackendResult* upstream = involves("upstream") ? worst_backend(measured, "upstream") : nullptr;
    return upstream != nullptr ? upstream : blamed_backend(measured, cause);
}

std::string Advisor::budget() const {
    const std::optional<DiagnosisDesign>& diagnosis = replies.run().design.experiments;
    if (diagnosis ? diagnosis->sizes[measured.route].has_budget : replies.eval().has_budget_for(spec.name))
        return measured.verdict == Verdict::Pass ? "The suite's budget allows for this."
                                                 : "Send its traffic elsewhere while it is over its budget.";
    const RateKind kind = replies.eval().main_rate();
    const std::optional<Budget>& found = measured.rate_to_calibrate(kind).budget;
    if (!found || found->provisional || found->gate == 0)
        return "Set a variance budget with `isoprobe calibrate`.";
    return fmt::format("Budget for it with `{}: {:.2f}`.", name_of(kind), found->gate);
}

std::string Advisor::hosted_advice() const {
    return "Bitwise determinism is not on offer from a hosted API. " + budget() + snapshot_advice(*this);
}

namespace remedy {

std::string response_cache(const Advisor& /*advisor*/) {
    return "Turn the gateway's response cache off for this route, and run again.";
}

std::string model_version(const Advisor& advisor) {
    if (advisor.cause.scope == Cause::Scope::Baseline)
        return "Pin the route's `model` to " + model_in_baseline(advisor) + ". " + accept_the_change;
    if (advisor.cause.scope == Cause::Scope::Routes)
        return "Pin one dated snapshot on every route, or give each model a gate of its own. If both names "
               "mean the same weights, look to the backend.";
    return advisor.involves("upstream") ? pin_upstream(advisor)
                                        : "Ask for a dated snapshot of the model, and turn off any gateway's "
                                          "fallback to another model.";
}

std::string cut_prompt(const Advisor& advisor) {
    if (advisor.stack == Stack::Ollama)
        return "Raise the context window with `OLLAMA_CONTEXT_LENGTH` or `num_ctx`, or shorten the prompts.";
    return advisor.is_hosted()
               ? "Shorten the prompts, or use a model or upstream with a larger context window."
               : "Start the server with a larger context window, or shorten the prompts.";
}

std::string precision(const Advisor& advisor) {
    return advisor.is_hosted()
               ? "Ask the provider for the published weights, or give this route a budget of its own."
               : "Serve the published weights, or give this route a budget of its own.";
}

std::string prompt_template(const Advisor& advisor) {
    if (advisor.measured.served.contains("upstream")) return pin_upstream(advisor);
    if (advisor.is_hosted())
        return std::string(
                   "Check that no gateway of yours adds a system text. Otherwise the template is the "
                   "provider's. ") +
               (advisor.cause.scope == Cause::Scope::Routes ? choose_a_route(advisor) : advisor.budget());
    return "Give every server the same chat template and tokenizer, and check for a system text that a "
           "gateway adds.";
}

std::string hidden_routing(const Advisor& advisor) {
    if (advisor.involves("upstream")) return pin_upstream(advisor);
    if (advisor.involves("service_tier"))
        return "Ask for one service tier, with `body: {service_tier: …}` in the route.";
    const BackendResult* worst = advisor.backend_to_avoid();
    const std::vector<std::string> names = worst == nullptr
                                               ? std::vector<std::string>{"whose answers you do not want"}
                                               : names_as_bad_as(advisor, *worst);
    const std::string backend = (names.size() == 1 ? "the backend " : "the backends ") + list_in_words(names);
    if (advisor.stack != Stack::Hosted && advisor.involves("time"))
        return std::string("Roll back the change of backend that came during this run. ") + accept_the_change;
    if (advisor.stack != Stack::Hosted)
        return "Take " + backend +
               " out of the pool. Or give every replica the same hardware, weights and engine build.";
    if (cloud_of(advisor.spec.api) != Cloud::None)
        return "Use a regional deployment, not a global or cross-region one. " + advisor.hosted_advice();
    return "Report " + backend + " to the provider, which alone chooses it. " + advisor.hosted_advice();
}

std::string content_filter(const Advisor& /*advisor*/) {
    return "Compare this route's content filter or guardrail with those of your other routes, and relax it "
           "if these prompts are harmless. "
           "If you cannot, send them to another route.";
}

std::string sampling(const Advisor& advisor) {
    if (ignores_temperature(advisor.spec.model))
        return "Temperature has no effect on this model, so no request can make it greedy. " +
               advisor.budget();
    if (!advisor.replies.run().design.knows_requests())
        return "Check the sampling parameters that were sent.";
    if (asks_greedy(sampling_sent(advisor.replies, advisor.measured.route)))
        return "Check that no gateway drops the temperature, and that the model does not ignore it.";
    if (!RouteTrials(advisor.replies, advisor.measured.route)
             .refusal(arms::check_temperature, "temperature", "0")
             .empty())
        return "This model does not take temperature 0, so use one that does if you can. " + advisor.budget();
    return "Set `sampling: {temperature: 0}` if the function should repeat itself.";
}

std::string engine_switch(const Advisor& advisor) {
    const CauseKind kind = advisor.cause.kind;
    if (advisor.is_hosted()) return "The provider alone controls this. " + advisor.hosted_advice();
    if (has_switch(advisor.spec, kind))
        return "The route is already started with its engine's switch for this. Check that the engine "
               "supports it for this model and hardware.";
    return switch_for(advisor.stack, kind) +
           measured_cost(advisor.replies, advisor.result, advisor.measured.route, kind) +
           (advisor.stack == Stack::Unknown ? " " + advisor.hosted_advice() : "");
}

std::string generator(const Advisor& advisor) {
    return std::string("A seed means the same only to one generator. ") +
           (advisor.is_hosted() ? "Keep to one route" : "Run the same engine and version on every route") +
           ", or set `temperature: 0`. If their default top_k, top_p or min_p differ, send these too.";
}

std::string settings(const Advisor& advisor) {
    if (advisor.cause.scope == Cause::Scope::Baseline)
        return std::string("Undo these changes one at a time, and run again after each. ") +
               accept_the_change;
    return "Make these settings equal in the suite, one at a time, and run again after each.";
}

std::string cut_reply(const Advisor& advisor) {
    if (advisor.involves("load"))
        return "Lower the route's `concurrency`, or give the server or its gateway more capacity.";
    if (advisor.involves("finish reason"))
        return "Raise `max_tokens`, which also counts any reasoning. If it is high enough already, the "
               "server has a lower cap of its own.";
    return advisor.spec.stream ? "Try `stream: false`, and check the time-outs of any proxy on the way."
                               : "Check the stop sequences, and the time-outs of any proxy on the way.";
}

std::string crossed_replies(const Advisor& advisor) {
    return std::string(
               "Treat this as a leak between requests, which no budget should cover. Turn off any semantic "
               "or response cache on the way") +
           (advisor.is_hosted()
                ? ", and report it to the provider."
                : ". If it goes on, turn off the prompt cache, and report it to the engine's makers.");
}

std::string fixed_reply(const Advisor& advisor) {
    return advisor.is_hosted()
               ? "Read that text in the example, and report it to the provider with these requests."
               : "Send one prompt to each replica directly, and restart or remove the one that gives this "
                 "text.";
}

std::string recorded_attribute(const Advisor& /*advisor*/) {
    return "Hold that attribute fixed, and see whether the output still changes. `isoprobe diagnose` tests a "
           "live route for cache and load effects.";
}

std::string backend(const Advisor& advisor) {
    if (advisor.cause.scope == Cause::Scope::Baseline && advisor.cause.detail.may_be_the_app)
        return std::string("Compare both the app and the server with those of the baseline. ") +
               accept_the_change;
    if (advisor.cause.scope == Cause::Scope::Baseline)
        return std::string(advisor.is_hosted() ? "Ask the provider what it changed. "
                                               : "Find what changed on the server, and roll it back. ") +
               accept_the_change;
    if (advisor.is_hosted() || !advisor.replies.run().design.knows_requests()) return choose_a_route(advisor);
    return std::string(
               "If you run these servers, compare their weights, precision, engine build and flags. ") +
           choose_a_route(advisor);
}

std::string grader(const Advisor& /*advisor*/) {
    return "Score equal replies alike: import with `--scorer`, or use `isoprobe score RUN SUITE` with a "
           "judge, which takes the majority of its verdicts.";
}

std::string format(const Advisor& advisor) {
    const Level level = advisor.involves(name_of(Level::Answer)) ? Level::Answer : Level::ParsedJson;
    return advisor.replies.eval().level >= level
               ? "None needed at this level, unless something downstream compares bytes."
               : fmt::format("Set `level: {}` if nothing downstream depends on the exact bytes.",
                             name_of(level));
}

std::string app_failure(const Advisor& advisor) {
    if (advisor.cause.scope == Cause::Scope::Baseline) return backend(advisor);
    return "Fix the app, or raise its `timeout` or `max_turns`. The end of its stderr is in --json and in "
           "the dashboard.";
}

std::string app_input(const Advisor& advisor) {
    if (advisor.cause.scope == Cause::Scope::Baseline)
        return std::string("Compare the app with the one that the baseline ran. ") + accept_the_change;
    return std::string(
               "Hold what differs fixed while you measure, such as the clock, an id or a tool's result.") +
           (advisor.replies.eval().level == Level::Bytes ? " If it is harmless, set `level: actions`." : "") +
           (advisor.replies.run().design.knows_requests()
                ? " `isoprobe diagnose --from RUN` repeats one request, and so tests the model alone."
                : "");
}

std::string unexplained(const Advisor& advisor) {
    if (advisor.cause.scope != Cause::Scope::OneRoute) return backend(advisor);
    if (!advisor.replies.run().design.knows_requests())
        return "Check the sampling parameters that were sent. " + advisor.budget();
    if (advisor.replies.run().design.is_audit())
        return "Run `isoprobe diagnose` on the suite to test load, caching and sampling.";
    if (!advisor.replies.run().design.experiments)
        return "Run `isoprobe diagnose --from RUN` to test load, caching and sampling.";
    if (advisor.is_hosted()) return "What varies lies with the provider. " + advisor.hosted_advice();
    return "Try more --rounds or --filler, while nothing else uses the server. " + advisor.budget();
}

}  // namespace remedy
}  // namespace isoprobe
