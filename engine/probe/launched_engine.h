#pragma once

#include <chrono>

#include "engine/probe/child_process.h"
#include "engine/probe/route_server.h"
#include "engine/probe/transport.h"
#include "engine/providers/signing.h"

namespace isoprobe {

/// The server that a route's `launch` starts. It is ready once it is healthy and has been asked its version.
class LaunchedEngine : public RouteServer {
public:
    /// Throws InputError if its port is taken: the replies would be another server's.
    LaunchedEngine(const Route& route, const Credential& credential, const std::string& folder);
    ~LaunchedEngine() override;
    void poll() override;

private:
    using Clock = std::chrono::steady_clock;
    void get(const std::string& path, const std::function<void(const HttpResponse&)>& then);
    void check_health();
    void ask_version();
    std::string last_lines() const;

    const Route& route_;
    Credential credential_;
    std::vector<std::string> health_paths_, version_paths_;
    std::unique_ptr<ChildProcess> process_;
    Transport transport_;
    Clock::time_point deadline_, next_check_;
    bool asking_ = false;
    bool healthy_ = false;
};

}  // namespace isoprobe
