#include "engine/probe/route_client.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/base/text.h"
#include "engine/providers/openai.h"

namespace isoprobe {
namespace {

constexpr double longest_wait_seconds = 120;
constexpr int failures_to_give_up = 32;
constexpr int weight_of_exhausted_request = 8;

}  // namespace

RouteClient::RouteClient(const Route& route, int index, Target target, std::vector<std::string> headers,
                         std::uint64_t seed, Transport& transport, RunWriter& writer)
    : route_(route),
      index_(index),
      target_(std::move(target)),
      headers_(std::move(headers)),
      jitter_(seed + index),
      transport_(transport),
      writer_(writer),
      progress_{route.name} {}

void RouteClient::ask(Ask ask, Done done) {
    waiting_.emplace(Clock::now(), Request{std::move(ask), std::move(done), 1, replies_});
}

void RouteClient::pump() {
    while (!waiting_.empty() && (stopped() || waiting_.begin()->first <= Clock::now())) {
        Request request = std::move(waiting_.extract(waiting_.begin()).mapped());
        if (stopped()) {
            Observation unsent{.route = index_, .status = Status::Error, .error = progress_.stopped};
            request.done(unsent);
        } else {
            send(std::move(request));
        }
    }
}

void RouteClient::stop(const std::string& reason) {
    if (stopped()) return;
    progress_.stopped = reason;
    writer_.add(Event{Event::Kind::RouteStopped, index_, reason});
}

void RouteClient::send(Request request) {
    ++in_flight_;
    HttpRequest http = openai::make_request(target_.url, target_.key, route_.model, request.ask.messages,
                                            request.ask.sampling);
    http.headers.insert(http.headers.end(), headers_.begin(), headers_.end());
    transport_.send(std::move(http), route_.timeout_seconds,
                    [this, request](Exchange exchange) { receive(request, std::move(exchange)); });
}

void RouteClient::hide_key(Exchange& exchange) const {
    std::erase_if(exchange.response.headers, [](const auto& entry) {
        return entry.first == "set-cookie" || entry.first.ends_with("authorization") ||
               entry.first.ends_with("api-key");
    });
    if (target_.key.size() < 8) return;
    for (const std::string& spelling : {target_.key, replace_all(target_.key, "/", "\\/")}) {
        exchange.response.body = replace_all(exchange.response.body, spelling, "[key]");
        for (auto& [name, value] : exchange.response.headers) value = replace_all(value, spelling, "[key]");
    }
}

void RouteClient::receive(Request request, Exchange exchange) {
    --in_flight_;
    hide_key(exchange);
    const Slot& slot = request.ask.slot;
    Observation seen{slot.eval,
                     index_,
                     slot.case_index,
                     slot.rollout,
                     request.attempt,
                     Status::Ok,
                     exchange.started_us,
                     exchange.first_byte_us,
                     exchange.duration_us,
                     std::move(exchange.request_body),
                     std::move(exchange.response)};
    seen.purpose = slot.purpose;
    seen.arm = slot.arm;
    auto parsed = exchange.failure.empty()
                      ? openai::parse_response(seen.response)
                      : Failure{exchange.failure, exchange.too_large ? Remedy::GiveUpRequest : Remedy::Retry};
    if (const Failure* failure = std::get_if<Failure>(&parsed)) {
        seen.status = Status::Error;
        seen.error = failure->message;
        if (retries(request, *failure, seen.response)) return writer_.add(std::move(seen));
    } else {
        seen.reply = std::get<Reply>(std::move(parsed));
        seen.error = replay_evidence(seen.response.headers);
        if (!seen.error.empty()) seen.status = Status::Cached;
        ++replies_;
        failures_since_reply_ = 0;
    }
    ++progress_.done;
    request.done(seen);
    writer_.add(std::move(seen));
}

bool RouteClient::retries(Request& request, const Failure& failure, const HttpResponse& response) {
    ++progress_.failed_attempts;
    const std::optional<double> asked_wait = retry_after(response.headers);
    const bool retryable = failure.remedy == Remedy::Retry;
    if (retryable && asked_wait > longest_wait_seconds) {
        stop(fmt::format("{}; the server asks for a wait of {:.0f} s", failure.message, *asked_wait));
    } else if (retryable && request.attempt < request.ask.attempts) {
        const double first_wait = response.status == 429 ? 0.5 : 0.1;
        const double backoff =
            std::min(8.0, std::ldexp(first_wait, request.attempt - 1)) * (1 - 0.25 * jitter_.uniform());
        ++request.attempt;
        const std::chrono::duration<double> wait(asked_wait.value_or(backoff));
        waiting_.emplace(Clock::now() + std::chrono::duration_cast<Clock::duration>(wait),
                         std::move(request));
        return true;
    }
    const bool silent_since = request.replies_at_start == replies_;
    if (silent_since) failures_since_reply_ += retryable ? weight_of_exhausted_request : 1;
    const bool never_reached = replies_ == 0 && response.status == 0;
    const bool hopeless = failure.remedy == Remedy::GiveUpRoute && (replies_ == 0 || response.status != 404);
    if (hopeless || never_reached || failures_since_reply_ >= failures_to_give_up) stop(failure.message);
    return false;
}

}  // namespace isoprobe
