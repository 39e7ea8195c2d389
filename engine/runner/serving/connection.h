#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/base/files.h"

namespace isoprobe::runner {

inline constexpr std::size_t most_body_bytes = 4U << 20U;
inline constexpr const char* body_too_large = "the body must be application/json of at most 4 MiB";

/// A client's socket, with limits on how much a request may send and how long it may take.
class Connection {
public:
    using Clock = std::chrono::steady_clock;

    /// The bytes of a request come out of `spare_bytes`, which all connections share, until it is answered.
    Connection(FileDescriptor socket, Clock::duration patience, std::atomic<std::int64_t>& spare_bytes)
        : socket_(std::move(socket)), patience_(patience), spare_bytes_(spare_bytes) {}
    ~Connection();

    /// Waits for the next request. False if there will be none.
    bool begin_request();
    void begin_body();

    /// 0 once the client has left or the request is refused.
    std::size_t read(std::span<char> into);
    bool write(std::string_view bytes);
    /// Answers at once and ends the connection, so that nothing written later is sent.
    void refuse(int status, const std::string& message);
    bool has_ended() const;

private:
    bool wait_for(short events, Clock::time_point until) const;
    bool fill(Clock::time_point until);

    FileDescriptor socket_;
    Clock::duration patience_;
    std::atomic<std::int64_t>& spare_bytes_;
    std::array<char, 16384> buffer_;
    std::string_view unread_;
    Clock::time_point deadline_;
    std::size_t allowed_ = 0;
    std::int64_t taken_ = 0;
    bool in_body_ = false;
    bool ended_ = false;
    bool refused_ = false;
};

/// A whole HTTP response that also says the connection is over.
std::string closing_response(int status, const std::string& message);

}  // namespace isoprobe::runner
