#pragma once

#include <memory>
#include <string>
#include <thread>

#include "engine/watch/watch_status.h"

namespace httplib {
class Server;
}

namespace isoprobe {

/// Serves /guard and /metrics for as long as it lives.
class GuardServer {
public:
    /// Port 0 takes a free one. Throws InputError if it cannot listen.
    GuardServer(WatchStatus& status, const std::string& host, int port);
    ~GuardServer();

    const std::string& url() const { return url_; }

private:
    std::unique_ptr<httplib::Server> server_;
    std::string url_;
    std::thread thread_;
};

}  // namespace isoprobe
