#include "engine/runner/serving/server.h"

#include <fmt/format.h>
#include <httplib.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/runner/serving/api_response.h"
#include "engine/runner/serving/batcher.h"
#include "engine/runner/serving/connection.h"
#include "engine/runner/serving/listener.h"

namespace isoprobe::runner {
namespace {

constexpr const char* json_type = "application/json";
constexpr std::chrono::milliseconds client_check_interval(200);

void reply_error(httplib::Response& response, int status, const std::string& message,
                 const std::string& parameter = "") {
    response.status = status;
    response.set_content(error_body(status, message, parameter), json_type);
}

void reply_stream(httplib::Response& response, const std::shared_ptr<Completion>& completion,
                  ApiResponse writer) {
    response.set_header("Cache-Control", "no-cache");
    response.set_chunked_content_provider(
        "text/event-stream",
        [completion, writer = std::move(writer)](std::size_t /*offset*/, httplib::DataSink& sink) mutable {
            const Output output = completion->next(client_check_interval);
            if (client_has_left()) return false;
            if (output.choices.empty() && !output.ended()) return true;
            const std::string events = writer.events(output);
            if (!sink.write(events.data(), events.size())) return false;
            if (output.ended()) sink.done();
            return true;
        },
        [completion](bool /*sent*/) { completion->fail("the client left"); });
}

void generate(ApiRequest request, const LoadedModel& model, Batcher& batcher, httplib::Response& response) {
    const auto completion = std::make_shared<Completion>(model.tokenizer, request.stop);
    batcher.submit({request.prompt, request.rule, completion});
    if (request.stream) return reply_stream(response, completion, {std::move(request), model});
    while (!completion->ends_within(client_check_interval)) {
        if (client_has_left()) completion->fail("the client left");
    }
    const Output output = completion->wait();
    if (!output.error.empty()) return reply_error(response, 500, output.error);
    response.set_content(ApiResponse(std::move(request), model).whole(output), json_type);
}

}  // namespace

void serve(LoadedModel& model, const SchedulerOptions& scheduling, const ServerOptions& options,
           const std::function<void(int)>& listening) {
    using httplib::Request;
    using httplib::Response;
    Batcher batcher(*model.model, scheduling);
    Listener listener(options);
    httplib::Server& routes = listener.routes();
    std::mutex large_request;
    const auto parse = [&](Endpoint endpoint, const std::string& body) {
        // Parsing and tokenizing take many times a body's size, so large ones take turns.
        std::unique_lock turn(large_request, std::defer_lock);
        if (body.size() > 64U << 10U) turn.lock();
        return parse_api_request(endpoint, body, model, options.dropped_parameters);
    };
    const auto generator = [&](Endpoint endpoint) {
        return [&, endpoint](const Request& request, Response& response) {
            try {
                generate(parse(endpoint, request.body), model, batcher, response);
            } catch (const BadRequest& error) {
                reply_error(response, 400, error.what(), error.parameter);
            } catch (const InputError& error) {
                reply_error(response, 400, error.what());
            }
        };
    };
    routes.Post("/v1/chat/completions", generator(Endpoint::Chat));
    routes.Post("/v1/completions", generator(Endpoint::Completions));
    routes.Get("/v1/models", [&](const Request&, Response& response) {
        response.set_content(models_body(model), json_type);
    });
    routes.Get("/health", [&](const Request&, Response& response) {
        response.set_content(health_body(model), json_type);
    });
    routes.set_error_handler([](const Request& request, Response& response) {
        if (!response.body.empty()) return;
        std::string message = "the request could not be served";
        if (response.status == 404)
            message = fmt::format("there is no route {} {}", request.method, printable(request.path));
        if (response.status == 413) message = body_too_large;
        reply_error(response, response.status, message);
    });
    listening(listener.open());
    listener.run();
}

}  // namespace isoprobe::runner
