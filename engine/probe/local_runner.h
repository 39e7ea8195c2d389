#pragma once

#include "engine/probe/child_process.h"
#include "engine/probe/route_server.h"

namespace isoprobe {

/// The isoprobe-serve behind a local route, on a free loopback port.
class LocalRunner : public RouteServer {
public:
    LocalRunner(const std::string& program, const Route& route);
    void poll() override;

private:
    ChildProcess process_;
};

}  // namespace isoprobe
