#include "engine/probe/route_prober.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/base/text.h"
#include "engine/providers/openai.h"

namespace isoprobe {
namespace {

constexpr double longest_wait_seconds = 120;
/// A refusal may be about one case, so it takes many in a row to give a route up. A request that failed
/// all its attempts with no reply to any other meanwhile says much more.
constexpr int failures_to_give_up = 32;
constexpr int weight_of_exhausted_request = 8;

}  // namespace

RouteProber::RouteProber(const Suite& suite, int route, Target target, std::uint64_t seed,
                         Transport& transport, RunWriter& writer)
    : suite_(suite),
      route_(route),
      target_(std::move(target)),
      plan_(suite, seed),
      jitter_(seed + route),
      transport_(transport),
      writer_(writer),
      progress_{suite.routes[route].name, plan_.size()} {
    for (const Eval& eval : suite.evals) scorers_.emplace_back(eval);
}

void RouteProber::pump() {
    if (stopped()) return;
    while (!retries_.empty() && retries_.begin()->first <= Clock::now())
        send(retries_.extract(retries_.begin()).mapped());
    // A request that waits to be retried keeps its place, so a struggling server sees less load.
    while (in_flight_ + std::ssize(retries_) < suite_.routes[route_].concurrency) {
        const std::optional<Job> job = plan_.next();
        if (!job) return;
        send({*job, replies_});
    }
}

void RouteProber::stop(const std::string& reason) {
    if (stopped() || progress_.done == progress_.planned) return;
    progress_.stopped = reason;
    writer_.add(Event{Event::Kind::RouteStopped, route_, reason});
}

void RouteProber::send(const Request& request) {
    const Route& route = suite_.routes[route_];
    const Eval& eval = suite_.evals[request.job.eval];
    ++in_flight_;
    transport_.send(
        openai::make_request(target_.url, target_.key, route.model,
                             eval.cases[request.job.case_index].messages, eval.sampling_for(route)),
        route.timeout_seconds, [this, request](Exchange exchange) { receive(request, std::move(exchange)); });
}

void RouteProber::hide_key(Exchange& exchange) const {
    std::erase_if(exchange.response.headers, [](const auto& entry) {
        return entry.first == "set-cookie" || entry.first.ends_with("authorization") ||
               entry.first.ends_with("api-key");
    });
    // Local servers take placeholders such as "EMPTY", which are no secret and may be in a real reply.
    if (target_.key.size() < 8) return;
    for (const std::string& spelling : {target_.key, replace_all(target_.key, "/", "\\/")}) {
        exchange.response.body = replace_all(exchange.response.body, spelling, "[key]");
        for (auto& [name, value] : exchange.response.headers) value = replace_all(value, spelling, "[key]");
    }
}

void RouteProber::receive(Request request, Exchange exchange) {
    --in_flight_;
    hide_key(exchange);
    const Job& job = request.job;
    Observation seen{job.eval,
                     route_,
                     job.case_index,
                     job.rollout,
                     job.attempt,
                     Status::Ok,
                     exchange.started_us,
                     exchange.first_byte_us,
                     exchange.duration_us,
                     std::move(exchange.request_body),
                     std::move(exchange.response)};
    auto parsed = exchange.failure.empty()
                      ? openai::parse_response(seen.response)
                      : Failure{exchange.failure, exchange.too_large ? Remedy::GiveUpRequest : Remedy::Retry};
    if (const Failure* failure = std::get_if<Failure>(&parsed)) {
        seen.status = Status::Error;
        seen.error = failure->message;
        handle_failure(request, *failure, seen.response);
    } else {
        seen.reply = std::get<Reply>(std::move(parsed));
        seen.error = replay_evidence(seen.response.headers);
        if (!seen.error.empty()) seen.status = Status::Cached;
        if (const Eval& eval = suite_.evals[job.eval]; eval.is_scored() && !is_deferred(eval.scorer)) {
            seen.score = scorers_[job.eval](seen.reply.text, eval.cases[job.case_index]);
        }
        ++replies_;
        ++progress_.done;
        failures_since_reply_ = 0;
    }
    writer_.add(std::move(seen));
}

void RouteProber::handle_failure(Request request, const Failure& failure, const HttpResponse& response) {
    ++progress_.failed_attempts;
    const std::optional<double> asked_wait = retry_after(response.headers);
    const bool retryable = failure.remedy == Remedy::Retry;
    if (retryable && asked_wait > longest_wait_seconds) {
        stop(fmt::format("{}; the server asks for a wait of {:.0f} s", failure.message, *asked_wait));
    } else if (retryable && request.job.attempt < most_attempts) {
        const double first_wait = response.status == 429 ? 0.5 : 0.1;
        const double backoff =
            std::min(8.0, std::ldexp(first_wait, request.job.attempt - 1)) * (1 - 0.25 * jitter_.uniform());
        ++request.job.attempt;
        const std::chrono::duration<double> wait(asked_wait.value_or(backoff));
        retries_.emplace(Clock::now() + std::chrono::duration_cast<Clock::duration>(wait), request);
        return;
    }
    const bool silent_since = request.replies_at_start == replies_;
    if (silent_since) failures_since_reply_ += retryable ? weight_of_exhausted_request : 1;
    const bool never_reached = replies_ == 0 && response.status == 0;
    // A 404 from a route that has been answering is one bad backend, not a wrong address.
    const bool hopeless = failure.remedy == Remedy::GiveUpRoute && (replies_ == 0 || response.status != 404);
    if (hopeless || never_reached || failures_since_reply_ >= failures_to_give_up) stop(failure.message);
    ++progress_.done;
}

}  // namespace isoprobe
