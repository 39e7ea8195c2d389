#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

namespace isoprobe {

struct ServedRequest {
    std::string method;  ///< GET also for HEAD, whose response is sent without its body
    std::string path;
    std::multimap<std::string, std::string> query;
    std::map<std::string, std::string> headers;  ///< with names in lower case
    std::string body;
    std::function<bool()> client_has_left;
};

struct ServedResponse {
    int status = 200;
    std::string body;
    std::map<std::string, std::string> headers{{"Content-Type", "application/json"}};
    /// Streams the body: it gives the next piece, which may be empty, and returns whether more will follow.
    /// It should return often, since a client that has left is noticed only between calls.
    std::function<bool(std::string& piece)> stream;
};

struct HttpServerOptions {
    std::string purpose = "listen";  ///< completes "cannot ... on HOST port PORT"
    std::string host = "127.0.0.1";
    int port = 0;  ///< 0 takes a free one
    int max_connections = 512;
    double client_timeout_seconds = 30;  ///< to send a whole request, or to take a piece of the response
    std::size_t max_body_bytes = 4U << 20U;
    std::int64_t max_total_body_bytes = 1 << 30;  ///< of all unanswered requests
    /// Gives the JSON body of a response that the server makes without the handler.
    std::function<std::string(int status, const std::string& message)> error_body;
};

/// Serves HTTP for as long as it lives. Each connection has a thread, so the handler may block.
class HttpServer {
public:
    using Handler = std::function<ServedResponse(const ServedRequest&)>;

    /// Throws InputError if it cannot listen.
    HttpServer(HttpServerOptions options, Handler handler);
    ~HttpServer();

    int port() const;

private:
    class Daemon;
    std::unique_ptr<Daemon> daemon_;
};

}  // namespace isoprobe
