#pragma once

#include "engine/probe/child_process.h"
#include "engine/probe/secrets.h"

namespace isoprobe {

/// Starts the programs of episodes, without the suite's keys. All that they start ends with this object, or
/// with this process.
class AppLauncher {
public:
    AppLauncher(const Suite& suite, std::string folder, const Secrets& secrets);
    AppLauncher(const AppLauncher&) = delete;
    ~AppLauncher();

    /// `address` is the episode's on the proxy.
    std::unique_ptr<ChildProcess> start(const App& app, const Case& each, const std::string& address) const;

private:
    std::string folder_;
    Withheld withheld_;
    std::string mark_;
    ChildProcess sweeper_;
};

}  // namespace isoprobe
