#pragma once

#include <string>

#include "engine/suite/suite.h"

namespace isoprobe {

/// The process behind a route, which a session starts and stops.
class RouteServer {
public:
    RouteServer() = default;
    RouteServer(const RouteServer&) = delete;
    RouteServer& operator=(const RouteServer&) = delete;
    virtual ~RouteServer() = default;

    /// Catches up with the process. Throws InputError if it cannot start for a reason that the user can fix.
    virtual void poll() = 0;

    bool starting() const { return url.empty() && failure.empty(); }

    std::string status = "loading";  ///< what it is doing while it starts
    std::string url;                 ///< set once it is ready
    std::string health;              ///< what it said about itself then, as JSON
    std::string version;             ///< of a launched engine, where it gives one
    std::string failure;             ///< how it ended; empty while it runs
};

}  // namespace isoprobe
