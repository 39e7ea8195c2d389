#pragma once

#include <string>

#include "engine/base/http_server.h"
#include "engine/watch/watch_status.h"

namespace isoprobe {

/// Serves /guard and /metrics for as long as it lives.
class GuardServer {
public:
    /// Port 0 takes a free one. Throws InputError if it cannot listen.
    GuardServer(WatchStatus& status, const std::string& host, int port);

    const std::string& url() const { return url_; }

private:
    HttpServer server_;
    std::string url_;
};

}  // namespace isoprobe
