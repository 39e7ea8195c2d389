#include "engine/runner/serving/connection.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "engine/runner/serving/api_response.h"

namespace isoprobe::runner {
namespace {

constexpr std::size_t most_head_bytes = 64U << 10U;
constexpr std::chrono::seconds longest_idle(5);

bool should_try_again() {
    return errno == EAGAIN || errno == EINTR;
}

}  // namespace

std::string closing_response(int status, const std::string& message) {
    const std::string body = error_body(status, message);
    return fmt::format(
        "HTTP/1.1 {} Refused\r\nContent-Type: application/json\r\nContent-Length: {}\r\n"
        "{}Connection: close\r\n\r\n{}",
        status, body.size(), status == 503 ? "Retry-After: 1\r\n" : "", body);
}

Connection::~Connection() {
    spare_bytes_ += taken_;
    if (!refused_) return;
    // Closing with bytes unread would reset the connection, and a client that is still sending would never
    // see the answer.
    shutdown(socket_.get(), SHUT_WR);
    const Clock::time_point until = Clock::now() + longest_idle;
    while (Clock::now() < until && fill(until)) {
    }
}

bool Connection::wait_for(short events, Clock::time_point until) const {
    for (pollfd watched{socket_.get(), events, 0};;) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - Clock::now()).count();
        const int ready = poll(&watched, 1, static_cast<int>(std::max<std::int64_t>(left, 0)));
        if (ready >= 0 || errno != EINTR) return ready > 0;
    }
}

bool Connection::fill(Clock::time_point until) {
    do {
        const ssize_t count = recv(socket_.get(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
        if (count > 0) {
            unread_ = {buffer_.data(), static_cast<std::size_t>(count)};
            return true;
        }
        if (count == 0 || !should_try_again()) {
            ended_ = true;
            return false;
        }
    } while (wait_for(POLLIN, until));
    return false;
}

bool Connection::begin_request() {
    spare_bytes_ += std::exchange(taken_, 0);
    if (ended_ || (unread_.empty() && !fill(Clock::now() + longest_idle))) return false;
    deadline_ = Clock::now() + patience_;
    allowed_ = most_head_bytes;
    in_body_ = false;
    return true;
}

void Connection::begin_body() {
    allowed_ = most_body_bytes;
    in_body_ = true;
}

std::size_t Connection::read(std::span<char> into) {
    if (allowed_ == 0) in_body_ ? refuse(413, body_too_large) : refuse(431, "the headers are over 64 KiB");
    if (!ended_ && unread_.empty() && !fill(deadline_))
        refuse(408, "the request did not arrive within --client-timeout");
    if (ended_) return 0;
    const std::size_t count = unread_.copy(into.data(), std::min(into.size(), allowed_));
    unread_.remove_prefix(count);
    allowed_ -= count;
    if (!in_body_) return count;
    taken_ += static_cast<std::int64_t>(count);
    if ((spare_bytes_ -= static_cast<std::int64_t>(count)) < 0)
        refuse(503, "the server holds too many large requests; try again");
    return ended_ ? 0 : count;
}

bool Connection::write(std::string_view bytes) {
    const Clock::time_point until = Clock::now() + patience_;
    while (!ended_ && !bytes.empty()) {
        const ssize_t count = send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count >= 0) {
            bytes.remove_prefix(count);
        } else {
            ended_ = !should_try_again() || !wait_for(POLLOUT, until);
        }
    }
    return !ended_;
}

void Connection::refuse(int status, const std::string& message) {
    if (ended_) return;
    refused_ = write(closing_response(status, message));
    ended_ = true;
}

bool Connection::has_ended() const {
    return ended_ || wait_for(POLLRDHUP, Clock::now());
}

}  // namespace isoprobe::runner
