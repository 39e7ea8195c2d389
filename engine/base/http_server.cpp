// libmicrohttpd reads the requests and writes the responses. It has no deadline for a whole request, drops
// surplus connections without a word, and cannot answer in the middle of a body, so those are done here.
#include "engine/base/http_server.h"

#include <fmt/format.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <thread>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/http.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr std::size_t max_head_bytes = 64U << 10U;
constexpr double max_idle_seconds = 5;
/// A surplus socket stays open until this many have followed it, so that its client can finish sending.
constexpr std::size_t surplus_sockets_kept = 64;

FileDescriptor open_listener(const HttpServerOptions& options) {
    const addrinfo wanted{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const int failure =
        getaddrinfo(options.host.c_str(), std::to_string(options.port).c_str(), &wanted, &found);
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
    for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
        FileDescriptor listener(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        const int on = 1;
        // SO_REUSEPORT would let two servers share a port and split its requests.
        setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        if (bind(listener.get(), address->ai_addr, address->ai_addrlen) == 0 &&
            listen(listener.get(), SOMAXCONN) == 0)
            return listener;
    }
    throw InputError(fmt::format("cannot {} on {} port {}: {}. Choose another --host or --port.",
                                 options.purpose, printable(options.host), options.port,
                                 failure != 0 ? gai_strerror(failure) : system_error_text()));
}

/// Raises the limit on open files, and gives as many of `wanted` as there can be descriptors for.
int possible_connections(int wanted) {
    constexpr rlim_t for_the_rest = surplus_sockets_kept + 64;
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return wanted;
    limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, wanted + for_the_rest));
    setrlimit(RLIMIT_NOFILE, &limit);
    return static_cast<int>(
        std::min<rlim_t>(wanted, std::max(limit.rlim_cur, for_the_rest + 1) - for_the_rest));
}

bool is_ready(int socket, short events, int timeout_ms) {
    pollfd watched{socket, events, 0};
    return poll(&watched, 1, timeout_ms) > 0;
}

MHD_Result add_parameter(void* request, MHD_ValueKind /*kind*/, const char* name, std::size_t name_size,
                         const char* value, std::size_t value_size) {
    static_cast<ServedRequest*>(request)->query.emplace(std::string_view(name, name_size),
                                                        std::string_view(value, value_size));
    return MHD_YES;
}

MHD_Result add_header(void* request, MHD_ValueKind /*kind*/, const char* name, const char* value) {
    static_cast<ServedRequest*>(request)->headers[lower_case(name)] = value != nullptr ? value : "";
    return MHD_YES;
}

/// One client's socket, and the request that it is sending or waiting on.
class ClientConnection {
public:
    using Clock = std::chrono::steady_clock;
    enum class Phase { Idle, Receiving, Working, Sending, Refused };

    ClientConnection(int socket, const HttpServerOptions& options, std::atomic<std::int64_t>& held_bytes)
        : socket_(socket), options_(options), held_bytes_(held_bytes) {
        enter(Phase::Idle);
    }

    /// Starts the phase's clock. A connection that has been refused stays so, and gives false.
    bool enter(Phase phase) {
        const std::lock_guard lock(mutex_);
        if (phase_ == Phase::Refused) return false;
        phase_ = phase;
        since_ = Clock::now();
        return true;
    }

    /// Answers past the library, and ends the output so that nothing written later is sent.
    void refuse(int status, const std::string& message) {
        if (!enter(Phase::Refused)) return;
        const std::string body = options_.error_body(status, message);
        const std::string response = fmt::format(
            "HTTP/1.1 {} {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n{}Connection: "
            "close\r\n\r\n{}",
            status, MHD_get_reason_phrase_for(status), body.size(), status == 503 ? "Retry-After: 1\r\n" : "",
            body);
        send(socket_, response.data(), response.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        shutdown(socket_, SHUT_WR);
    }

    /// This alone is called from outside the connection's thread.
    void enforce_deadline(Clock::time_point now) {
        const std::lock_guard lock(mutex_);
        const bool is_active = phase_ == Phase::Receiving || phase_ == Phase::Sending;
        const std::chrono::duration<double> allowed(is_active ? options_.client_timeout_seconds
                                                              : max_idle_seconds);
        if (phase_ == Phase::Working || now - since_ < allowed) return;
        if (phase_ == Phase::Receiving) return refuse(408, "the request did not arrive in time");
        shutdown(socket_, SHUT_RDWR);
    }

    MHD_Result receive_head(MHD_Connection* connection, const std::string& method, const char* path) {
        request_ = {.method = method == "HEAD" ? "GET" : method, .path = path, .client_has_left = [this] {
                        return is_ready(socket_, POLLRDHUP, 0);
                    }};
        MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &request_);
        MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, &request_);
        const auto field = [&](const char* name) { return lower_case(header(request_.headers, name)); };
        const std::optional<double> length = parse_number(field("content-length"));
        const std::string framing = field("transfer-encoding"), encoding = field("content-encoding");
        if (length > options_.max_body_bytes) refuse_large_body();
        if (framing.empty() ? method == "POST" && !length : framing != "chunked")
            refuse(411, "the request must give its Content-Length, or be chunked");
        if (!encoding.empty() && encoding != "identity") refuse(415, "the body must not be compressed");
        return phase_ == Phase::Refused ? drain() : MHD_YES;
    }

    MHD_Result receive_body(std::string_view piece) {
        request_.body += piece;
        const bool is_over_budget = (held_bytes_ += std::ssize(piece)) > options_.max_total_body_bytes;
        const bool is_too_large = request_.body.size() > options_.max_body_bytes;
        // The bytes go back first, or the client's next request could be refused for them.
        if (is_too_large || is_over_budget) release_body();
        if (is_too_large) refuse_large_body();
        if (is_over_budget) refuse(503, "the server holds too many large requests; try again");
        return phase_ == Phase::Refused ? drain() : MHD_YES;
    }

    MHD_Result respond(MHD_Connection* connection, const HttpServer::Handler& handler) {
        if (!enter(Phase::Working)) return drain();
        response_ = handler(request_);
        enter(Phase::Sending);
        const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> response(
            MHD_create_response_from_callback(response_.stream ? MHD_SIZE_UNKNOWN : response_.body.size(),
                                              16384, send_body, this, nullptr),
            MHD_destroy_response);
        if (!response) return MHD_NO;
        for (const auto& [name, value] : response_.headers)
            MHD_add_response_header(response.get(), name.c_str(), value.c_str());
        return MHD_queue_response(connection, response_.status, response.get());
    }

    void end_request() {
        release_body();
        // Assigning an empty string would keep the memory of the old one.
        std::exchange(request_, {});
        std::exchange(response_, {});
        sent_ = 0;
        enter(Phase::Idle);
    }

private:
    void release_body() { held_bytes_ -= std::ssize(std::exchange(request_.body, {})); }

    void refuse_large_body() {
        refuse(413, fmt::format("the body must be at most {} bytes", options_.max_body_bytes));
    }

    /// Closing with bytes unread would reset the connection, and a client that is still sending would never
    /// see the refusal. The deadline ends this wait.
    MHD_Result drain() {
        end_request();
        std::string ignored(16384, '\0');
        while (is_ready(socket_, POLLIN, -1) && recv(socket_, ignored.data(), ignored.size(), 0) > 0) {
        }
        return MHD_NO;
    }

    static ssize_t send_body(void* client, std::uint64_t /*offset*/, char* into, std::size_t room) try {
        auto& self = *static_cast<ClientConnection*>(client);
        ServedResponse& response = self.response_;
        while (self.sent_ == response.body.size()) {
            if (!response.stream) return MHD_CONTENT_READER_END_OF_STREAM;
            self.enter(Phase::Working);
            self.sent_ = 0;
            response.body.clear();
            if (!response.stream(response.body)) response.stream = nullptr;
            if (self.request_.client_has_left()) return MHD_CONTENT_READER_END_WITH_ERROR;
            self.enter(Phase::Sending);
        }
        const std::size_t count = response.body.copy(into, room, self.sent_);
        self.sent_ += count;
        return static_cast<ssize_t>(count);
    } catch (const std::exception&) {
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }

    const int socket_;
    const HttpServerOptions& options_;
    std::atomic<std::int64_t>& held_bytes_;
    std::recursive_mutex mutex_;
    std::atomic<Phase> phase_ = Phase::Idle;
    Clock::time_point since_;
    ServedRequest request_;
    ServedResponse response_;
    std::size_t sent_ = 0;
};

ClientConnection& client_of(MHD_Connection* connection) {
    return *static_cast<ClientConnection*>(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context);
}

void* on_request_line(void* /*server*/, const char* /*target*/, MHD_Connection* connection) {
    client_of(connection).enter(ClientConnection::Phase::Receiving);
    return nullptr;
}

void on_request_end(void* /*server*/, MHD_Connection* connection, void** /*state*/,
                    MHD_RequestTerminationCode /*why*/) {
    client_of(connection).end_request();
}

/// The library calls this once for the head, once for each piece of the body, and once more at its end.
MHD_Result on_request(void* handler, MHD_Connection* connection, const char* path, const char* method,
                      const char* /*version*/, const char* piece, std::size_t* size, void** state) {
    ClientConnection& client = client_of(connection);
    try {
        if (std::exchange(*state, &client) == nullptr) return client.receive_head(connection, method, path);
        if (*size > 0) return client.receive_body({piece, std::exchange(*size, 0)});
        return client.respond(connection, *static_cast<HttpServer::Handler*>(handler));
    } catch (const std::exception&) {
        client.refuse(500, "the request could not be served");
        return MHD_NO;
    }
}

}  // namespace

class HttpServer::Daemon {
public:
    Daemon(HttpServerOptions options, Handler handler)
        : options_(std::move(options)),
          handler_(std::move(handler)),
          listener_(open_listener(options_)),
          free_places_(possible_connections(options_.max_connections)) {
        // Unlike select(), poll() takes descriptors above 1024. The library's own limit is kept out of reach.
        library_.reset(MHD_start_daemon(
            MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_NO_LISTEN_SOCKET |
                MHD_USE_ITC,
            0, nullptr, nullptr, on_request, &handler_, MHD_OPTION_CONNECTION_LIMIT,
            2U * options_.max_connections, MHD_OPTION_CONNECTION_MEMORY_LIMIT, max_head_bytes,
            MHD_OPTION_NOTIFY_CONNECTION, on_connection, this, MHD_OPTION_URI_LOG_CALLBACK, on_request_line,
            nullptr, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, nullptr, MHD_OPTION_END));
        if (!library_) throw std::runtime_error("cannot start the HTTP server: " + system_error_text());
        acceptor_ = std::jthread([this](const std::stop_token& stop) {
            while (!stop.stop_requested()) accept_then_enforce_deadlines();
        });
    }

    int port() const {
        sockaddr_in6 address{};  // An IPv4 address has its port in the same place.
        socklen_t size = sizeof address;
        getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size);
        return ntohs(address.sin6_port);
    }

private:
    void accept_then_enforce_deadlines() {
        if (is_ready(listener_.get(), POLLIN, 50)) {
            // The library reports a closed connection late, so a full server waits before it refuses.
            int grace_ms = 100;
            for (int accepted = 0; accepted < SOMAXCONN && accept_one(grace_ms);) ++accepted;
        }
        const std::lock_guard lock(mutex_);
        const auto now = ClientConnection::Clock::now();
        for (auto& [socket, client] : clients_) client.enforce_deadline(now);
    }

    bool accept_one(int& grace_ms) {
        sockaddr_storage storage{};
        auto* address = reinterpret_cast<sockaddr*>(&storage);
        socklen_t size = sizeof storage;
        const int socket = accept4(listener_.get(), address, &size, SOCK_CLOEXEC);
        if (socket < 0) {
            if (errno != EAGAIN) std::this_thread::sleep_for(std::chrono::milliseconds(10));
            return false;
        }
        for (; free_places_ == 0 && grace_ms > 0; --grace_ms)
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        if (free_places_ > 0) {
            if (MHD_add_connection(library_.get(), socket, address, size) == MHD_YES) --free_places_;
            return true;
        }
        ClientConnection(socket, options_, held_bytes_)
            .refuse(503, "the server has too many connections; try again");
        surplus_.emplace_back(socket);
        if (surplus_.size() > surplus_sockets_kept) surplus_.pop_front();
        return true;
    }

    /// The library closes a socket only after this has forgotten it, so no deadline hits a reused descriptor.
    static void on_connection(void* daemon, MHD_Connection* connection, void** client,
                              MHD_ConnectionNotificationCode event) {
        auto& self = *static_cast<Daemon*>(daemon);
        const int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        const std::lock_guard lock(self.mutex_);
        if (event == MHD_CONNECTION_NOTIFY_STARTED) {
            *client =
                &self.clients_.try_emplace(socket, socket, self.options_, self.held_bytes_).first->second;
        } else {
            self.clients_.erase(socket);
            ++self.free_places_;
        }
    }

    const HttpServerOptions options_;
    Handler handler_;
    FileDescriptor listener_;
    std::atomic<int> free_places_;
    std::atomic<std::int64_t> held_bytes_ = 0;
    std::deque<FileDescriptor> surplus_;
    std::mutex mutex_;
    std::map<int, ClientConnection> clients_;
    std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> library_{nullptr, MHD_stop_daemon};
    std::jthread acceptor_;
};

HttpServer::HttpServer(HttpServerOptions options, Handler handler)
    : daemon_(std::make_unique<Daemon>(std::move(options), std::move(handler))) {}

HttpServer::~HttpServer() = default;

int HttpServer::port() const {
    return daemon_->port();
}

}  // namespace isoprobe
