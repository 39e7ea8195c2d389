#pragma once

#include "engine/probe/child_process.h"
#include "engine/probe/route_server.h"

namespace isoprobe {

/// `named`, or else the isoprobe-serve beside this program.
std::string runner_program(const std::string& named = "");
/// The route's runner, as a child that ends with us. `arguments` follow the route's own flags.
std::vector<std::string> runner_command(const std::string& program, const Route& route,
                                        const std::vector<std::string>& arguments);
/// From a runner's stderr: its own error message if it gave one, else what it wrote, on one line.
std::string last_words(std::string_view errors);

/// The isoprobe-serve behind a local route, on a free loopback port.
class LocalRunner : public RouteServer {
public:
    LocalRunner(const std::string& program, const Route& route);
    void poll() override;

private:
    ChildProcess process_;
};

}  // namespace isoprobe
