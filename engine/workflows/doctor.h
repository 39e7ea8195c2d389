// What `isoprobe doctor` finds out.
#pragma once

#include <atomic>

#include "engine/probe/probe_options.h"
#include "engine/probe/progress.h"
#include "engine/providers/reply.h"
#include "engine/suite/suite.h"

namespace isoprobe {

struct RouteCheck {
    std::string name;
    std::string problem;  ///< with its remedy; empty if it answered
    std::optional<Reply> reply;
    double seconds = 0;
    std::vector<std::string> warnings;  ///< each continues "The route ..."
};

/// Sends the suite's first case to one route, once, and keeps nothing.
RouteCheck check_route(const Suite& suite, const Route& route, ProbeOptions options,
                       const std::atomic<bool>& cancelled, const ProgressReport& report);

struct MachineFact {
    std::string name;
    std::string value;
};

/// It contacts nothing, and shows no key's value.
std::vector<MachineFact> check_machine();

}  // namespace isoprobe
