#include "engine/runner/server.h"

#include <fmt/core.h>
#include <httplib.h>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/runner/api_response.h"
#include "engine/runner/batcher.h"

namespace isoprobe::runner {
namespace {

constexpr const char* json_type = "application/json";
constexpr std::size_t most_body_bytes = 4U << 20U;

class Listener : public httplib::Server {
public:
    /// A connection holds a thread, so the pool must be larger than any batch.
    explicit Listener(int max_batch) {
        new_task_queue = [max_batch] { return new httplib::ThreadPool(256 + max_batch); };
        set_payload_max_length(most_body_bytes);
        set_keep_alive_max_count(1U << 20U);
        set_tcp_nodelay(true);
        // The library's default, SO_REUSEPORT, would let two runners share a port and split its requests.
        set_socket_options([](socket_t socket) {
            const int on = 1;
            setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        });
    }

    int open(const ServerOptions& options) {
        const int port = options.port == 0 ? bind_to_any_port(options.host)
                                           : (bind_to_port(options.host, options.port) ? options.port : -1);
        if (port < 0) {
            throw InputError(fmt::format("cannot listen on {}:{}: {}. Choose another --host or --port.",
                                         options.host, options.port, system_error_text()));
        }
        ::listen(svr_sock_, SOMAXCONN);  // its backlog of 5 stalls a burst of connections for a second
        return port;
    }
};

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
            const Output output = completion->next(std::chrono::milliseconds(200));
            if (output.choices.empty() && !output.ended()) return sink.is_writable();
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
    Listener listener(scheduling.max_batch);
    const auto generator = [&](Endpoint endpoint) {
        return [&, endpoint](const Request& request, Response& response) {
            try {
                generate(parse_api_request(endpoint, request.body, model, options.dropped_parameters), model,
                         batcher, response);
            } catch (const BadRequest& error) {
                reply_error(response, 400, error.what(), error.parameter);
            } catch (const InputError& error) {
                reply_error(response, 400, error.what());
            }
        };
    };
    listener.Post("/v1/chat/completions", generator(Endpoint::Chat));
    listener.Post("/v1/completions", generator(Endpoint::Completions));
    listener.Get("/v1/models", [&](const Request&, Response& response) {
        response.set_content(models_body(model), json_type);
    });
    listener.Get("/health", [&](const Request&, Response& response) {
        response.set_content(health_body(model), json_type);
    });
    listener.set_error_handler([](const Request& request, Response& response) {
        if (!response.body.empty()) return;
        std::string message = "the request could not be served";
        if (response.status == 404)
            message = fmt::format("there is no route {} {}", request.method, request.path);
        if (response.status == 413) message = "the body must be application/json of at most 4 MiB";
        reply_error(response, response.status, message);
    });
    listening(listener.open(options));
    listener.listen_after_bind();
}

}  // namespace isoprobe::runner
