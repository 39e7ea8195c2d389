#include "engine/runner/serving/listener.h"

#include <fmt/format.h>
#include <httplib.h>
#include <sys/resource.h>

#include <deque>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/runner/serving/connection.h"

namespace isoprobe::runner {
namespace {

/// A refused socket stays open until this many have followed it, so that its client can finish sending.
constexpr std::size_t refused_sockets_kept = 64;

thread_local const Connection* current_connection = nullptr;

class ConnectionStream final : public httplib::Stream {
public:
    explicit ConnectionStream(Connection& connection) : connection_(connection) {}

    bool is_readable() const override { return !connection_.has_ended(); }
    bool is_writable() const override { return !connection_.has_ended(); }
    ssize_t read(char* data, std::size_t size) override {
        const std::size_t count = connection_.read({data, size});
        return count == 0 ? -1 : static_cast<ssize_t>(count);
    }
    ssize_t write(const char* data, std::size_t size) override {
        return connection_.write({data, size}) ? static_cast<ssize_t>(size) : -1;
    }
    void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
    void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
    /// The library would refuse a descriptor that is too high for select().
    socket_t socket() const override { return INVALID_SOCKET; }

private:
    Connection& connection_;
};

/// What the headers alone show, before any of the body is read.
void check_head(httplib::Request& request, Connection& connection) {
    request.ranges.clear();  // each would repeat the reply
    const bool chunked = lower_case(request.get_header_value("Transfer-Encoding")) == "chunked";
    const std::optional<double> length = parse_number(request.get_header_value("Content-Length"));
    if (length > most_body_bytes) connection.refuse(413, body_too_large);
    if (request.method == "POST" && !chunked && !(length >= 0))
        connection.refuse(411, "the request must give its Content-Length, or be chunked");
    const std::string encoding = request.get_header_value("Content-Encoding");
    if (!encoding.empty() && encoding != "identity")
        connection.refuse(415, "the body must not be compressed");
    connection.begin_body();
}

/// As many of `wanted` as there can be descriptors for.
int possible_connections(int wanted) {
    constexpr rlim_t for_the_rest = refused_sockets_kept + 64;
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return wanted;
    limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, wanted + for_the_rest));
    setrlimit(RLIMIT_NOFILE, &limit);
    return static_cast<int>(
        std::min<rlim_t>(wanted, std::max(limit.rlim_cur, for_the_rest + 1) - for_the_rest));
}

}  // namespace

class Listener::Http : public httplib::Server {
public:
    explicit Http(const ServerOptions& options)
        : options_(options), most_connections_(possible_connections(options.max_connections)) {
        set_payload_max_length(most_body_bytes);
        set_keep_alive_max_count(1U << 20U);
        set_tcp_nodelay(true);
        // The library's default, SO_REUSEPORT, would let two runners share a port and split its requests.
        set_socket_options([](socket_t socket) {
            const int on = 1;
            setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        });
    }

    int open() {
        const int port = options_.port == 0
                             ? bind_to_any_port(options_.host)
                             : (bind_to_port(options_.host, options_.port) ? options_.port : -1);
        if (port < 0) {
            throw InputError(fmt::format("cannot listen on {}:{}: {}. Choose another --host or --port.",
                                         options_.host, options_.port, system_error_text()));
        }
        ::listen(svr_sock_, SOMAXCONN);  // its backlog of 5 stalls a burst of connections for a second
        return port;
    }

    void accept_next() {
        const int socket = accept4(svr_sock_, nullptr, nullptr, SOCK_CLOEXEC);
        if (socket < 0) return std::this_thread::sleep_for(std::chrono::milliseconds(10));
        if (++connections_ <= most_connections_ && start_thread(socket)) return;
        --connections_;
        const std::string refusal = closing_response(503, "the server has too many connections; try again");
        send(socket, refusal.data(), refusal.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        shutdown(socket, SHUT_WR);
        refused_.emplace_back(socket);
        if (refused_.size() > refused_sockets_kept) refused_.pop_front();
    }

private:
    bool start_thread(int socket) try {
        std::thread([this, socket] {
            converse(socket);
            --connections_;
        }).detach();
        return true;
    } catch (const std::system_error&) {
        return false;
    }

    void converse(int socket) {
        const std::chrono::duration<double> patience(options_.client_timeout_seconds);
        Connection connection(FileDescriptor(socket),
                              std::chrono::round<Connection::Clock::duration>(patience), spare_body_bytes_);
        ConnectionStream stream(connection);
        current_connection = &connection;
        // After a head that could not be read, there is no telling where the next request begins.
        for (bool closes = false, has_head = true; has_head && !closes && connection.begin_request();) {
            has_head = false;
            const auto on_head = [&](httplib::Request& request) {
                has_head = true;
                check_head(request, connection);
            };
            if (!process_request(stream, false, closes, on_head)) break;
        }
        current_connection = nullptr;
    }

    const ServerOptions options_;
    const int most_connections_;
    std::atomic<int> connections_ = 0;
    std::atomic<std::int64_t> spare_body_bytes_ = 1 << 30;
    std::deque<FileDescriptor> refused_;
};

Listener::Listener(const ServerOptions& options) : http_(std::make_unique<Http>(options)) {}

Listener::~Listener() = default;

httplib::Server& Listener::routes() {
    return *http_;
}

int Listener::open() {
    return http_->open();
}

void Listener::run() {
    for (;;) http_->accept_next();
}

bool client_has_left() {
    return current_connection->has_ended();
}

}  // namespace isoprobe::runner
