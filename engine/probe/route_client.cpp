#include "engine/probe/route_client.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/providers/forwarding.h"
#include "engine/providers/protocol.h"

namespace isoprobe {
namespace {

constexpr double longest_wait_seconds = 120;
/// A refusal may be about one case, so it takes many in a row to give a route up. A request that failed
/// all its attempts with no reply to any other meanwhile says much more.
constexpr int failures_to_give_up = 32;
constexpr int weight_of_exhausted_request = 8;

bool is_throttling(const Failure& failure, int status) {
    return status == 429 || status == 498 || status == 529 || (status == 200 && failure.wait_seconds);
}

/// Causes and the guard go by the fingerprint, so what else names the backend stands in for a missing one.
void complete_served(Attributes& served, const Attributes& known) {
    served.insert(known.begin(), known.end());
    std::vector<std::string> parts;
    for (const char* name : {"engine", "weights"}) {
        if (served.contains(name)) parts.push_back(fmt::format("{} {}", name, served[name]));
    }
    if (!parts.empty()) served.try_emplace("fingerprint", join(parts));
}

double reserved_tokens(const TokenGuess& tokens) {
    return tokens.prompt + tokens.most_reply.value_or(0);
}

Observation observation_in(const Slot& slot, int route) {
    return {.eval = slot.eval,
            .route = route,
            .case_index = slot.case_index,
            .rollout = slot.rollout,
            .purpose = slot.purpose,
            .arm = slot.arm};
}

}  // namespace

RouteClient::RouteClient(Target target, const Shared& shared)
    : target_(std::move(target)),
      shared_(shared),
      pacer_(target_.route),
      jitter_(shared.seed + target_.index),
      progress_{target_.route.name} {}

void RouteClient::ask(Request ask, Done done) {
    const TokenGuess tokens = ask.raw ? guess_tokens(target_.route, {{"user", ask.raw->body}}, ask.sampling)
                                      : guess_tokens(target_.route, ask.messages, ask.sampling);
    waiting_.emplace(Clock::now(), Pending{std::move(ask), std::move(done), tokens, replies_});
}

void RouteClient::stop(const std::string& reason) {
    if (stopped()) return;
    progress_.stopped = reason;
    shared_.secrets.hide_in(progress_.stopped);
    shared_.record(Event{Event::Kind::RouteStopped, target_.index, progress_.stopped});
}

const Credential* RouteClient::credential_if_ready(Clock::time_point now) try {
    const bool slowed = pacer_.concurrency() < target_.route.concurrency;
    if (waiting_.begin()->first > now || pacer_.next_send() > now ||
        (slowed && in_flight_ >= pacer_.concurrency()))
        return nullptr;
    // Until one reply shows what the provider adds to a prompt, the guess of its cost cannot be trusted.
    if (shared_.meter.caps().cost && replies_ == 0 && in_flight_ > 0) return nullptr;
    return target_.keys.current();
} catch (const InputError& error) {
    stop(error.what());
    return nullptr;
}

bool RouteClient::admit(Pending& request) {
    const Price price = price_of(target_.route).value_or(Price{});
    request.most_cost = std::max(
        dearest_reply_, price.at_most(request.tokens.most_prompt, request.tokens.most_reply.value_or(0)));
    const Meter::Answer answer = shared_.meter.admit(request.most_cost);
    if (answer == Meter::Answer::Never) {
        // No fault of the route's, so it is not stored as one. A run is whole without its canaries.
        progress_.stopped = "it reached " + shared_.meter.binding_cap();
        capped_ = request.ask.slot.purpose != Purpose::Canary;
    }
    return answer == Meter::Answer::Go;
}

std::string RouteClient::why_unsendable(const Request& ask) const {
    if (target_.route.is_plain_http() && !ask.raw) return "http takes only the rows of a dataset";
    if (ask.slot.purpose != Purpose::Experiment && ask.slot.purpose != Purpose::WarmUp) return "";
    // An experiment on a parameter that is left out would seem to show that it has no effect.
    std::vector<std::string> lost = unsendable_parameters(target_.route, ask.sampling);
    std::erase_if(lost,
                  [this](const std::string& name) { return std::ranges::count(target_.unsent, name) > 0; });
    return lost.empty() ? "" : fmt::format("{} has no field for {}", target_.route.api, lost[0]);
}

void RouteClient::pump() {
    const auto take_next = [this] { return std::move(waiting_.extract(waiting_.begin()).mapped()); };
    while (!waiting_.empty() && !stopped()) {
        Pending& next = waiting_.begin()->second;
        if (const std::string reason = why_unsendable(next.ask); !reason.empty()) {
            drop(take_next(), reason);
            continue;
        }
        const Credential* credential = credential_if_ready(Clock::now());
        if (credential == nullptr || !admit(next)) break;
        send(take_next(), *credential);
    }
    // Only those that wait now: a caller may answer each with another.
    for (std::size_t left = stopped() ? waiting_.size() : 0; left > 0; --left)
        drop(take_next(), progress_.stopped);
}

void RouteClient::drop(const Pending& request, const std::string& reason) {
    Observation unsent = observation_in(request.ask.slot, target_.index);
    unsent.status = Status::Error;
    unsent.error = reason;
    stopped() ? request.done(unsent) : conclude(request, std::move(unsent));
}

void RouteClient::store(const Request& ask, Observation&& seen) const {
    ask.keep ? ask.keep(std::move(seen)) : shared_.record(std::move(seen));
}

void RouteClient::conclude(const Pending& request, Observation seen) {
    progress_.done += int{seen.purpose != Purpose::Turn};
    request.done(seen);
    store(request.ask, std::move(seen));
}

void RouteClient::send(Pending request, const Credential& credential) {
    const Route& route = target_.route;
    const Request& ask = request.ask;
    HttpRequest http = ask.raw ? forward_request(route_for(route, *ask.raw), *ask.raw, ask.sampling)
                               : make_request(route, ask.messages, ask.sampling);
    authorise(http, route, credential, now_microseconds());
    request.key_generation = target_.keys.generation();
    request.sent_at = Clock::now();
    pacer_.sent(request.sent_at, reserved_tokens(request.tokens));
    ++in_flight_;
    shared_.transport.send(std::move(http), {route.timeout_seconds, route.proxy, route.ca_file},
                           [this, held = std::move(request)](Exchange exchange) mutable {
                               receive(std::move(held), std::move(exchange));
                           });
}

std::variant<Reply, Failure> RouteClient::read_reply(const HttpResponse& response, const Request& ask) {
    auto parsed = ask.raw ? parse_response(route_for(target_.route, *ask.raw), response, ask.sampling)
                          : parse_response(target_.route, response, ask.sampling);
    const Reply* reply = std::get_if<Reply>(&parsed);
    if (reply == nullptr) return parsed;
    // Some servers never give one. From the others, its lack means that the reply was broken off.
    if (reply->finish_reason.empty() && gives_finish_reasons_)
        return Failure{"the reply has no finish reason, unlike the route's others"};
    gives_finish_reasons_ = !reply->finish_reason.empty();
    return parsed;
}

void RouteClient::receive(Pending request, Exchange exchange) {
    --in_flight_;
    Observation seen = observation_in(request.ask.slot, target_.index);
    seen.attempt = request.ask.earlier_attempts + request.attempt;
    seen.attributes = target_.attributes;
    seen.started_us = exchange.started_us;
    seen.first_byte_us = exchange.first_byte_us;
    seen.duration_us = exchange.duration_us;
    seen.request = std::move(exchange.request_body);
    seen.response = std::move(exchange.response);
    const int status = seen.response.status;
    auto parsed = exchange.failure ? std::move(*exchange.failure) : read_reply(seen.response, request.ask);
    Failure* failure = std::get_if<Failure>(&parsed);
    if (failure != nullptr) {
        seen.status = Status::Error;
        seen.error = failure->message;
    } else {
        seen.reply = std::get<Reply>(std::move(parsed));
        complete_served(seen.reply.served, target_.served);
        seen.error = replay_evidence(seen.response.headers);
        if (!seen.error.empty()) seen.status = Status::Cached;
    }
    if (shared_.secrets.hide_in(seen) && !std::exchange(said_a_key_, true)) {
        shared_.record(Event{Event::Kind::RouteNote, target_.index,
                             "gave replies that held a key, which was hidden before they were compared "
                             "and scored; a placeholder should be under eight characters"});
    }
    account(request, seen, status == 200 || (status == 0 && exchange.was_sent));

    if (failure == nullptr) {
        ++replies_;
        throttling_.answered();
        failures_since_reply_ = 0;
        target_.keys.worked(request.key_generation);
        if (request.ask.cap_for_reasoning && seen.reply.text.empty() && seen.reply.finish_reason == "length")
            return ask_with_room_to_reason(std::move(request), std::move(seen));
    } else if (const auto when = retry_time(request, *failure, status)) {
        ++request.attempt;
        return store(waiting_.emplace(*when, std::move(request))->second.ask, std::move(seen));
    } else {
        judge_route(request, *failure, status);
    }
    conclude(request, std::move(seen));
}

void RouteClient::ask_with_room_to_reason(Pending request, Observation cut) {
    Request& ask = request.ask;
    ask.sampling.values["max_tokens"] =
        std::to_string(std::exchange(ask.cap_for_reasoning, std::nullopt).value_or(0));
    request.tokens.most_reply = ask.sampling.number("max_tokens");
    ++ask.attempts;
    ++request.attempt;
    waiting_.emplace(Clock::now(), std::move(request));
    // A slot has one reply, and a resumed run must ask again.
    cut.status = Status::Error;
    cut.error = "max_tokens was spent before any text";
    shared_.record(std::move(cut));
}

void RouteClient::account(const Pending& request, const Observation& seen, bool may_be_billed) {
    // Where a provider gives no count, as after a timeout, the worst is taken as spent.
    const Reply& reply = seen.reply;
    const bool failed = seen.status == Status::Error;
    const double prompt = reply.prompt_tokens ? *reply.prompt_tokens : request.tokens.prompt;
    const std::size_t said = failed ? seen.response.body.size() / 4
                                    : reply.text.size() + reply.reasoning.size() + reply.tool_calls.size();
    const double completion = reply.completion_tokens
                                  ? *reply.completion_tokens
                                  : request.tokens.most_reply.value_or(static_cast<double>(said));
    const Price price = price_of(target_.route).value_or(Price{});
    const double cached = std::min<double>(prompt, reply.cached_tokens.value_or(0));
    const double written = std::min<double>(prompt - cached, reply.cache_write_tokens.value_or(0));
    const double cost = price.of(prompt, cached, written, completion);
    shared_.meter.settle(request.most_cost, may_be_billed ? std::max(cost, failed ? dearest_reply_ : 0) : 0);
    if (!failed)
        dearest_reply_ =
            std::max(dearest_reply_,
                     price.at_most(prompt, std::max(completion, request.tokens.most_reply.value_or(0))));
    if (!failed) return pacer_.answered(prompt + completion - reserved_tokens(request.tokens));
    ++progress_.failed_attempts;
    progress_.throttled += int{seen.response.status == 429};
}

std::optional<RouteClient::Clock::time_point> RouteClient::retry_time(Pending& request,
                                                                      const Failure& failure, int status) {
    const Clock::time_point now = Clock::now();
    const bool is_patient = request.ask.outlasts_throttling;
    const int counted_attempts = request.attempt - (is_patient ? request.throttled.refusals : 0);
    const bool may_try_again = counted_attempts < request.ask.attempts;
    if (failure.remedy == Remedy::RenewKey && may_try_again && target_.keys.replace(request.key_generation))
        return now;
    if (failure.remedy != Remedy::Retry || failure.wait_seconds > longest_wait_seconds) return std::nullopt;
    const double jitter = 1 - 0.25 * jitter_.uniform();
    if (!is_throttling(failure, status)) {
        const double backoff = std::min(8.0, std::ldexp(0.1, counted_attempts - 1)) * jitter;
        return may_try_again ? std::optional(now + as_duration(failure.wait_seconds.value_or(backoff)))
                             : std::nullopt;
    }
    const Throttling::Waits waits =
        throttling_.refused(request.throttled, request.sent_at, now, failure.wait_seconds.value_or(0));
    // A limit is the account's, so its wait holds for the whole route.
    pacer_.throttled(request.sent_at, now, now + as_duration(waits.route_seconds));
    if (is_patient ? waits.gives_up : !may_try_again) return std::nullopt;
    return now + as_duration(std::max(waits.route_seconds, waits.request_seconds * jitter));
}

void RouteClient::judge_route(const Pending& request, const Failure& failure, int status) {
    const Purpose purpose = request.ask.slot.purpose;
    const bool retryable = failure.remedy == Remedy::Retry;
    // Canaries and experiments ask what the suite does not, so their refusal says nothing about the route.
    if (purpose == Purpose::Canary) return;
    if (purpose != Purpose::Measure && purpose != Purpose::Turn &&
        (failure.remedy == Remedy::ChangeParameters || failure.remedy == Remedy::GiveUpRequest))
        return;
    if (retryable && failure.wait_seconds > longest_wait_seconds)
        return stop(fmt::format("{}; the server asks for a wait of {:.0f} s, after which use --resume",
                                failure.message, *failure.wait_seconds));
    if (request.replies_at_start == replies_)
        failures_since_reply_ += retryable ? weight_of_exhausted_request : 1;
    const bool never_reached = replies_ == 0 && status == 0;
    // From a route that has been answering, these mean one bad backend, not a wrong address or suite.
    const bool may_be_one_backend =
        replies_ > 0 && (status == 404 || status == 0 || failure.remedy == Remedy::ChangeParameters);
    const bool hopeless = !retryable && failure.remedy != Remedy::GiveUpRequest && !may_be_one_backend;
    if (hopeless || never_reached || failures_since_reply_ >= failures_to_give_up) stop(failure.message);
}

}  // namespace isoprobe
