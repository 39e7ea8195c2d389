#include "engine/watch/guard_server.h"

#include <fmt/format.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/report/document/receipt_reports.h"
#include "engine/store/format.h"

namespace isoprobe {
namespace {

std::string guard_error_body(int /*status*/, const std::string& message) {
    return encode_attributes({{"error", message}}) + "\n";
}

ServedResponse answer_guard(WatchStatus& status, const ServedRequest& request) try {
    Names routes;
    for (const auto& [name, value] : request.query) {
        if (name != "routes")
            throw InputError("there is no parameter " + in_quotes(name) + ". Use routes=A,B.");
        for (const std::string_view route : split(value, ',')) routes.emplace_back(route);
    }
    const GuardAnswer answer = status.ask(routes);
    return {answer.proceeds() ? 200 : 503, guard_json(answer)};
} catch (const InputError& error) {
    return {400, guard_error_body(400, error.what())};
}

ServedResponse answer_watch(WatchStatus& status, const ServedRequest& request) {
    if (request.method == "GET" && request.path == "/metrics") {
        return {200,
                metrics_text(status.ask(), status.counters),
                {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}};
    }
    if (request.method != "GET" || request.path != "/guard")
        return {404, guard_error_body(404, "only GET /guard and GET /metrics are served")};
    ServedResponse response = answer_guard(status, request);
    response.headers["Cache-Control"] = "no-store";
    return response;
}

}  // namespace

GuardServer::GuardServer(WatchStatus& status, const std::string& host, int port)
    : server_({.purpose = "serve the guard",
               .host = host,
               .port = port,
               .client_timeout_seconds = 2,
               .max_body_bytes = 1024,
               .error_body = guard_error_body},
              std::bind_front(answer_watch, std::ref(status))),
      url_(fmt::format("http://{}:{}", host.find(':') == std::string::npos ? host : "[" + host + "]",
                       server_.port())) {}

}  // namespace isoprobe
