#include "engine/probe/reference_server.h"

#include <fmt/format.h>
#include <deque>
#include <numeric>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/providers/conversation.h"
#include "engine/providers/protocol.h"
#include "engine/providers/signing.h"

namespace isoprobe {
namespace {

constexpr int alternatives_read = 10;
constexpr int most_reading_attempts = 3;

ProbeOptions without_run_file(ProbeOptions options) {
    options.run_path.clear();
    options.include_fallbacks = true;
    return options;
}

std::string root_of_server(const Route& route) {
    const std::string url = address_request(route).url;
    for (const std::string_view path : {"/v1/chat/completions", "/v1/completions", "/v1/responses"}) {
        if (url.ends_with(path)) return url.substr(0, url.size() - path.size());
    }
    throw InputError("the route " + in_quotes(route.name) +
                     " cannot be a reference. Name a local route, vLLM or SGLang.");
}

/// Nothing unless every token from `first` to `end` has its logprobs. A server may ignore `echo`.
std::optional<std::vector<TokenLogprobs>> echoed_logprobs(const Json& reply, std::size_t first,
                                                          std::size_t end) try {
    const Json& columns = reply.at("choices").at(0).at("logprobs");
    std::vector<TokenLogprobs> tokens(end - first);
    for (std::size_t at = first; at < end; ++at) {
        TokenLogprobs& place = tokens[at - first];
        place.chosen = {columns.at("tokens").at(at), columns.at("token_logprobs").at(at)};
        for (const auto& [token, logprob] : columns.at("top_logprobs").at(at).items())
            place.alternatives.push_back({token, logprob});
        if (place.alternatives.size() < 2) return std::nullopt;
    }
    return tokens;
} catch (const Json::exception&) {
    return std::nullopt;
}

}  // namespace

ReferenceServer::ReferenceServer(Route route, ProbeOptions options, const std::atomic<bool>& cancelled,
                                 const ProgressReport& report)
    : suite_{.routes = {std::move(route)}},
      cancelled_(cancelled),
      report_(report),
      prober_(suite_, without_run_file(std::move(options))) {
    const auto while_starting = [&report](const Progress& progress) {
        if (!progress.started) report(progress);
    };
    if (!prober_.begin(cancelled, while_starting)) throw std::runtime_error("interrupted");
}

void ReferenceServer::fail(const std::string& path, const Exchange& exchange) const {
    std::string said = exchange.failure
                           ? exchange.failure->message
                           : fmt::format("HTTP {}: {}", exchange.response.status, exchange.response.body);
    prober_.secrets().hide_in(said);
    const std::string message = fmt::format("the reference {} failed at {} ({})",
                                            printable(suite_.routes[0].name), path, printable(said, 300));
    if (exchange.response.status / 100 == 4)
        throw InputError(message +
                         ". A reference must be a local route, vLLM or SGLang, with room for the prompts.");
    throw std::runtime_error(message);
}

std::vector<Json> ReferenceServer::post_all(const std::string& path, const std::vector<std::string>& bodies,
                                            bool shows_progress) {
    RouteClient& client = prober_.client(0);
    const Route& route = client.route();
    std::vector<Json> replies(bodies.size());
    std::vector<int> attempts(bodies.size());
    std::deque<std::size_t> waiting(bodies.size());
    std::iota(waiting.begin(), waiting.end(), 0);
    Progress progress{true,
                      {{.name = route.name, .planned = static_cast<int>(bodies.size())}},
                      0,
                      "replies read by " + printable(route.name)};
    std::optional<Exchange> fatal;
    const auto receive = [&](std::size_t index, Exchange exchange) {
        const int status = exchange.response.status;
        if (!exchange.failure && status == 200) {
            replies[index] = try_parse_json(exchange.response.body).value_or(Json());
            ++progress.routes[0].done;
        } else {
            ++attempts[index] < most_reading_attempts&& status / 100 != 4 ? waiting.push_back(index)
                                                                          : void(fatal = std::move(exchange));
        }
    };
    for (int turn = 0; progress.routes[0].done < std::ssize(bodies); ++turn) {
        const auto in_flight = [&] {
            return std::ssize(bodies) - progress.routes[0].done - std::ssize(waiting);
        };
        for (; !waiting.empty() && in_flight() < route.concurrency && client.credential() != nullptr;
             waiting.pop_front()) {
            HttpRequest request = address_request(route);
            request.url = root_of_server(route) + path;
            request.body = bodies[waiting.front()];
            authorise(request, route, *client.credential(), now_microseconds());
            transport_.send(std::move(request), {route.timeout_seconds, route.proxy, route.ca_file},
                            std::bind_front(receive, waiting.front()));
        }
        transport_.poll(std::chrono::milliseconds(50));
        if (fatal) fail(path, *fatal);
        if (cancelled_) throw std::runtime_error("interrupted");
        if (shows_progress) report_(progress);
        if (shows_progress && turn % 20 == 0) prober_.poll();  // a launched engine's log must be drained
    }
    return replies;
}

std::vector<ReadReply> ReferenceServer::read(const std::vector<ReplyToRead>& replies) {
    const Route& route = suite_.routes[0];
    std::vector<std::string> bodies;
    for (const ReplyToRead& each : replies) {
        bodies.push_back(dump(OrderedJson{{"model", route.model},
                                          {"messages", chat_messages(each.messages)},
                                          {"add_generation_prompt", true}}));
        bodies.push_back(
            dump(Json{{"model", route.model}, {"prompt", each.text}, {"add_special_tokens", false}}));
    }
    const std::vector<Json> tokenized = post_all("/tokenize", std::exchange(bodies, {}), false);
    const auto tokens_at = [&](std::size_t index) -> const Json& {
        return member(tokenized[index], "tokens");
    };
    const std::string unfit = "the reference " + in_quotes(route.name) +
                              " gives no logprobs for a prompt. Name a local route, vLLM or SGLang.";
    for (std::size_t index = 0; index < tokenized.size(); index += 2) {
        Json tokens = tokens_at(index);
        if (!tokens.is_array() || tokens.empty() || !tokens_at(index + 1).is_array()) throw InputError(unfit);
        tokens.insert(tokens.end(), tokens_at(index + 1).begin(), tokens_at(index + 1).end());
        Json body{{"model", route.model},          {"prompt", tokens}, {"echo", true},
                  {"logprobs", alternatives_read}, {"max_tokens", 1},  {"temperature", 0}};
        if (!route.local.empty()) body["logprob_start_len"] = tokens_at(index).size();
        bodies.push_back(dump(body));
    }
    std::vector<ReadReply> read;
    for (const Json& reply : post_all("/v1/completions", bodies, true)) {
        const std::size_t first = tokens_at(2 * read.size()).size();
        auto tokens = echoed_logprobs(reply, first, first + tokens_at(2 * read.size() + 1).size());
        if (!tokens) throw InputError(unfit);
        read.push_back({static_cast<int>(first), std::move(*tokens)});
    }
    return read;
}

}  // namespace isoprobe
