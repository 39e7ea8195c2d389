#include "engine/runner/serving/server.h"

#include <unistd.h>

#include "engine/base/error.h"
#include "engine/base/http_server.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/runner/serving/api_response.h"
#include "engine/runner/serving/batcher.h"

namespace isoprobe::runner {
namespace {

constexpr std::chrono::milliseconds client_check_interval(200);

ServedResponse error_response(int status, const std::string& message, const std::string& parameter = "") {
    return {status, error_body(status, message, parameter)};
}

ServedResponse stream_response(const std::shared_ptr<Completion>& completion, ApiResponse writer) {
    // The server drops the stream when its client leaves, and that must free the place in the batch.
    const std::shared_ptr<Completion> reader(
        completion.get(), [completion](Completion* /*same*/) { completion->fail("the client left"); });
    return {.headers = {{"Content-Type", "text/event-stream"}, {"Cache-Control", "no-cache"}},
            .stream = [reader, writer = std::move(writer)](std::string& piece) mutable {
                const Output output = reader->next(client_check_interval);
                if (!output.choices.empty() || output.ended()) piece = writer.events(output);
                return !output.ended();
            }};
}

ServedResponse generate(ApiRequest request, const LoadedModel& model, Batcher& batcher,
                        const std::function<bool()>& client_has_left) {
    const auto completion = std::make_shared<Completion>(model.tokenizer, request.stop);
    batcher.submit({request.prompt, request.rule, completion, request.scored_from});
    if (request.stream) return stream_response(completion, {std::move(request), model});
    while (!completion->ends_within(client_check_interval)) {
        if (client_has_left()) completion->fail("the client left");
    }
    const Output output = completion->wait();
    if (!output.error.empty()) return error_response(500, output.error);
    return {200, ApiResponse(std::move(request), model).whole(output)};
}

ServedResponse with_bad_requests_refused(const std::function<ServedResponse(const ServedRequest&)>& answer,
                                         const ServedRequest& request) try {
    return answer(request);
} catch (const BadRequest& error) {
    return error_response(400, error.what(), error.parameter);
} catch (const InputError& error) {
    return error_response(400, error.what());
}

}  // namespace

void serve(LoadedModel& model, const SchedulerOptions& scheduling, const ServerOptions& options,
           const std::function<void(int)>& listening) {
    Batcher batcher(*model.model, scheduling);
    std::mutex large_request;
    // Parsing and tokenizing take many times a body's size, so large ones take turns.
    const auto turn_for = [&](const std::string& body) {
        return body.size() > 64U << 10U ? std::unique_lock(large_request) : std::unique_lock<std::mutex>();
    };
    const auto parse = [&](Endpoint endpoint, const std::string& body) {
        const auto turn = turn_for(body);
        return parse_api_request(endpoint, body, model, options.dropped_parameters);
    };
    const auto complete = [&](Endpoint endpoint, const ServedRequest& request) {
        return generate(parse(endpoint, request.body), model, batcher, request.client_has_left);
    };
    const auto tokenize = [&](const std::string& body) {
        const auto turn = turn_for(body);
        const std::vector<Token> tokens = tokenize_request(body, model);
        return ServedResponse{200, dump(Json{{"count", tokens.size()}, {"tokens", tokens}})};
    };
    const auto answer = [&](const ServedRequest& request) -> ServedResponse {
        const std::string route = request.method + " " + request.path;
        if (route == "POST /v1/chat/completions") return complete(Endpoint::Chat, request);
        if (route == "POST /v1/completions") return complete(Endpoint::Completions, request);
        if (route == "POST /tokenize") return tokenize(request.body);
        if (route == "GET /v1/models") return {200, models_body(model)};
        if (route == "GET /health") return {200, health_body(model)};
        return error_response(404, "there is no route " + printable(route));
    };
    const HttpServer server(
        {.host = options.host,
         .port = options.port,
         .max_connections = options.max_connections,
         .client_timeout_seconds = options.client_timeout_seconds,
         .error_body = [](int status, const std::string& message) { return error_body(status, message); }},
        std::bind_front(with_bad_requests_refused, answer));
    listening(server.port());
    throw std::runtime_error(batcher.await_failure() +
                             ". The GPU cannot be used again by this process, so the runner stops.");
}

}  // namespace isoprobe::runner
