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
    std::string failure;  ///< set if no whole response came
    bool too_large = false;
    std::int64_t started_us = 0;
    std::int64_t first_byte_us = 0;  ///< after the start
    std::int64_t duration_us = 0;
};

/// Many POST requests at once, on the caller's thread. Those in flight end with this object.
class Transport {
public:
    using Done = std::function<void(Exchange)>;

    Transport();
    ~Transport();

    void send(HttpRequest request, double timeout_seconds, Done done);
    /// Moves the requests along, waiting up to `patience` for something to happen, and calls back those that
    /// end.
    void poll(std::chrono::milliseconds patience);

private:
    struct Flight;
    bool finish_ended();

    std::unique_ptr<void, void (*)(void*)> multi_;
    std::map<void*, std::unique_ptr<Flight>> flights_;
};

}  // namespace isoprobe
