#pragma once

#include <string>

#include "engine/probe/child_process.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// The isoprobe-serve behind a local route, on a free loopback port.
class LocalRunner {
public:
    LocalRunner(const std::string& program, const Route& route);

    /// Catches up with the process. Throws InputError if it refused its model or flags.
    void poll();

    bool starting() const { return url_.empty() && failure_.empty(); }
    /// What it is doing while it starts.
    const std::string& status() const { return status_; }
    const std::string& url() const { return url_; }
    /// What it said about itself once it was ready, as JSON.
    const std::string& health() const { return health_; }
    /// How it ended; empty while it runs.
    const std::string& failure() const { return failure_; }

private:
    ChildProcess process_;
    std::string status_ = "loading";
    std::string url_, health_, failure_;
};

}  // namespace isoprobe
