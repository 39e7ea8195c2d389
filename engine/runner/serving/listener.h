#pragma once

#include <memory>

#include "engine/runner/serving/server.h"

namespace httplib {
class Server;
}

namespace isoprobe::runner {

/// Accepts connections, each on a thread of its own. cpp-httplib parses and routes their requests, but does
/// not get the sockets: it bounds neither headers, chunked bodies, slow clients nor its queue.
class Listener {
public:
    explicit Listener(const ServerOptions& options);
    ~Listener();

    httplib::Server& routes();
    /// Gives the port. Throws InputError.
    int open();
    [[noreturn]] void run();

private:
    class Http;
    std::unique_ptr<Http> http_;
};

/// For a route's handler: whether the client of its request is gone.
bool client_has_left();

}  // namespace isoprobe::runner
