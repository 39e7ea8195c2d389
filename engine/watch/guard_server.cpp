#include "engine/watch/guard_server.h"

#include <fmt/format.h>
#include <httplib.h>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/report/document/receipt_reports.h"
#include "engine/store/format.h"

namespace isoprobe {
namespace {

class GuardListener : public httplib::Server {
public:
    GuardListener() {
        // An idle connection holds a thread, so each is closed after its answer.
        new_task_queue = [] { return new httplib::ThreadPool(16); };
        set_keep_alive_max_count(1);
        set_keep_alive_timeout(2);
        set_read_timeout(2);
        set_payload_max_length(1024);
        // Not the library's SO_REUSEPORT: two watches on one port would answer for each other's suites.
        set_socket_options([](socket_t socket) {
            const int reuse = 1;
            setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
            fcntl(socket, F_SETFD, FD_CLOEXEC);
        });
    }
    void deepen_backlog() { ::listen(svr_sock_, SOMAXCONN); }
};

void answer_guard(WatchStatus& status, const httplib::Request& request, httplib::Response& response) {
    response.set_header("Cache-Control", "no-store");
    try {
        Names routes;
        for (const auto& [name, value] : request.params) {
            if (name != "routes")
                throw InputError("there is no parameter " + in_quotes(name) + ". Use routes=A,B.");
            for (const std::string_view route : split(value, ',')) routes.emplace_back(route);
        }
        const GuardAnswer answer = status.ask(routes);
        response.status = answer.proceeds() ? 200 : 503;
        response.set_content(guard_json(answer), "application/json");
    } catch (const InputError& error) {
        response.status = 400;
        response.set_content(encode_attributes({{"error", error.what()}}) + "\n", "application/json");
    }
}

}  // namespace

GuardServer::GuardServer(WatchStatus& status, const std::string& host, int port) {
    auto listener = std::make_unique<GuardListener>();
    listener->Get("/guard", std::bind_front(answer_guard, std::ref(status)));
    listener->Get("/metrics", [&status](const httplib::Request&, httplib::Response& response) {
        response.set_content(metrics_text(status.ask(), status.counters),
                             "text/plain; version=0.0.4; charset=utf-8");
    });
    if (port == 0 ? (port = listener->bind_to_any_port(host)) < 0 : !listener->bind_to_port(host, port)) {
        throw InputError(
            fmt::format("cannot serve the guard on {} port {}: {}. Choose another --host or --port.",
                        printable(host), port, system_error_text()));
    }
    listener->deepen_backlog();
    url_ = fmt::format("http://{}:{}", host.find(':') == std::string::npos ? host : "[" + host + "]", port);
    server_ = std::move(listener);
    thread_ = std::thread([this] { server_->listen_after_bind(); });
    while (!server_->is_running()) std::this_thread::yield();  // or an early `stop` would be lost
}

GuardServer::~GuardServer() {
    server_->stop();
    thread_.join();
}

}  // namespace isoprobe
