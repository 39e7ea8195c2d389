#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <thread>

#include "engine/base/files.h"
#include "engine/providers/reply.h"

namespace isoprobe::testing {

struct ReceivedRequest {
    std::string line;  ///< such as "POST /v1/messages HTTP/1.1"
    Headers headers;
    std::string body;

    /// The last "content" of its body, which must need no escapes.
    std::string prompt() const;
};

/// Any bytes at all, which a well-behaved HTTP library would refuse to send.
struct RawReply {
    enum class Then { KeepOpen, Close, Reset, RepeatForever };
    std::string bytes;
    Then then = Then::KeepOpen;
    std::chrono::milliseconds delay{0};
};

RawReply http_reply(const HttpResponse& response);

/// A server on a free loopback port that holds thousands of connections on one thread, on which it calls
/// `handler`.
class RawServer {
public:
    using Handler = std::function<RawReply(const ReceivedRequest&)>;
    explicit RawServer(Handler handler);

    std::string origin() const { return "http://127.0.0.1:" + std::to_string(port_); }
    /// A suite's entry for it; `more` is added inside the braces.
    std::string route(const std::string& name, const std::string& more = "") const;
    int requests() const { return requests_; }
    /// Requests that had been read and not yet answered.
    int most_at_once() const { return most_at_once_; }

private:
    class Loop;
    Handler handler_;
    FileDescriptor listener_;
    int port_ = 0;
    std::atomic<int> requests_ = 0, most_at_once_ = 0;
    std::jthread thread_;
};

}  // namespace isoprobe::testing
