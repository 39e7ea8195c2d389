#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "engine/providers/reply.h"

namespace isoprobe {

/// A larger reply is an error.
inline constexpr std::size_t most_reply_bytes = 32U << 20U;

struct Exchange {
    std::string request_body;
    HttpResponse response;
    std::optional<Failure> failure;  ///< set if no whole response came
    bool was_sent = false;
    std::int64_t started_us = 0;
    std::int64_t first_byte_us = 0;  ///< after the start
    std::int64_t duration_us = 0;
};

struct Connection {
    double timeout_seconds = 600;
    std::string proxy;    ///< empty follows the usual variables
    std::string ca_file;  ///< empty trusts the system's authorities
};

/// Many requests at once, on the caller's thread. Those in flight end with this object.
class Transport {
public:
    using Done = std::function<void(Exchange)>;

    Transport();
    ~Transport();

    /// A POST, or a GET if it has no body.
    void send(HttpRequest request, const Connection& connection, Done done);
    /// Moves the requests along, waiting up to `patience` for an event, and calls back those that end.
    void poll(std::chrono::milliseconds patience);
    /// Ends the wait of `poll`. Any thread may call this.
    void wake() const;

private:
    struct Flight;
    static std::size_t take_body(char* data, std::size_t unit, std::size_t size, void* flight);
    bool finish_ended();
    void resume_paused();

    std::unique_ptr<void, void (*)(void*)> multi_;
    std::map<void*, std::unique_ptr<Flight>> flights_;
    std::size_t buffered_bytes_ = 0;
    const Flight* favoured_ = nullptr;  // the one large reply that may grow while memory is short
};

}  // namespace isoprobe
