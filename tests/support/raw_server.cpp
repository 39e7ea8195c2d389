#include "tests/support/raw_server.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <map>

#include "engine/base/text.h"

namespace isoprobe::testing {
namespace {

std::optional<ReceivedRequest> take_request(std::string& input) {
    const std::size_t head_end = input.find("\r\n\r\n");
    if (head_end == std::string::npos) return std::nullopt;
    ReceivedRequest request;
    for (const std::string_view line : split(std::string_view(input).substr(0, head_end), '\n')) {
        if (request.line.empty()) {
            request.line = trim(line);
        } else {
            request.headers[lower_case(line.substr(0, line.find(':')))] =
                trim(line.substr(line.find(':') + 1));
        }
    }
    const auto length =
        static_cast<std::size_t>(parse_number(header(request.headers, "content-length")).value_or(0));
    if (input.size() < head_end + 4 + length) return std::nullopt;
    request.body = input.substr(head_end + 4, length);
    input.erase(0, head_end + 4 + length);
    return request;
}

}  // namespace

std::string ReceivedRequest::prompt() const {
    constexpr std::string_view mark = R"("content":")";
    const std::size_t start = body.rfind(mark) + mark.size();
    return body.substr(start, body.find('"', start) - start);
}

std::string RawServer::route(const std::string& name, const std::string& more) const {
    return fmt::format("{{name: {}, url: '{}/v1', model: m, {}}}", name, origin(), more);
}

RawReply http_reply(const HttpResponse& response) {
    std::string head =
        fmt::format("HTTP/1.1 {} X\r\nContent-Length: {}\r\n", response.status, response.body.size());
    for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
    return {head + "\r\n" + response.body};
}

class RawServer::Loop {
public:
    explicit Loop(RawServer& server) : server_(server) { watch(server.listener_, 0); }

    void turn() {
        std::array<epoll_event, 256> events{};
        const int count = epoll_wait(poller_.get(), events.data(), events.size(), 2);
        for (int i = 0; i < count; ++i) events[i].data.u64 == 0 ? accept_all() : serve(events[i].data.u64);
        while (!due_.empty() && due_.begin()->first <= Clock::now()) {
            const auto found = peers_.find(due_.extract(due_.begin()).mapped());
            if (found == peers_.end()) continue;
            found->second.is_due = true;
            if (!write_some(found->second)) peers_.erase(found);
        }
    }

private:
    using Clock = std::chrono::steady_clock;
    struct Peer {
        FileDescriptor socket;
        std::string input;
        RawReply reply;
        std::size_t written = 0;
        bool is_due = false;
    };

    void watch(const FileDescriptor& socket, std::uint64_t id) {
        epoll_event event{EPOLLIN | EPOLLOUT | EPOLLET, {.u64 = id}};
        epoll_ctl(poller_.get(), EPOLL_CTL_ADD, socket.get(), &event);
    }

    void accept_all() {
        for (int number = 0; (number = accept4(server_.listener_.get(), nullptr, nullptr,
                                               SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
            Peer& peer = peers_[++last_id_] = {FileDescriptor(number)};
            watch(peer.socket, last_id_);
        }
    }

    void serve(std::uint64_t id) {
        const auto found = peers_.find(id);
        if (found == peers_.end()) return;
        Peer& peer = found->second;
        ssize_t count = 0;
        while ((count = recv(peer.socket.get(), block_.data(), block_.size(), 0)) > 0)
            peer.input.append(block_.data(), count);
        if (count == 0 || errno != EAGAIN || !write_some(peer)) return void(peers_.erase(found));
        const std::optional<ReceivedRequest> request = take_request(peer.input);
        if (!request) return;
        ++server_.requests_;
        peer.reply = server_.handler_(*request);
        due_.emplace(Clock::now() + peer.reply.delay, id);
        server_.most_at_once_ = std::max(server_.most_at_once_.load(), static_cast<int>(due_.size()));
    }

    /// False if the connection is to be closed.
    static bool write_some(Peer& peer) {
        const RawReply& reply = peer.reply;
        if (!peer.is_due) return true;
        while (peer.written < reply.bytes.size()) {
            const ssize_t count = send(peer.socket.get(), &reply.bytes[peer.written],
                                       reply.bytes.size() - peer.written, MSG_NOSIGNAL);
            if (count < 0) return errno == EAGAIN;
            peer.written += count;
            if (peer.written == reply.bytes.size() && reply.then == RawReply::Then::RepeatForever)
                peer.written = 0;
        }
        peer.written = 0;
        peer.is_due = false;
        constexpr linger at_once{1, 0};
        if (reply.then == RawReply::Then::Reset)
            setsockopt(peer.socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
        return reply.then == RawReply::Then::KeepOpen;
    }

    RawServer& server_;
    FileDescriptor poller_{epoll_create1(EPOLL_CLOEXEC)};
    std::map<std::uint64_t, Peer> peers_;
    std::multimap<Clock::time_point, std::uint64_t> due_;
    std::uint64_t last_id_ = 0;
    std::array<char, 16384> block_{};
};

RawServer::RawServer(Handler handler)
    : handler_(std::move(handler)),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), 4096) != 0 ||
        getsockname(listener_.get(), generic, &size) != 0)
        throw std::runtime_error("cannot listen: " + system_error_text());
    port_ = ntohs(address.sin_port);
    thread_ = std::jthread([this](const std::stop_token& stop) {
        for (Loop loop(*this); !stop.stop_requested();) loop.turn();
    });
}

}  // namespace isoprobe::testing
