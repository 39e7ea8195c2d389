#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/runner/models/loaded_model.h"

namespace isoprobe::runner {

struct ServerOptions {
    std::string host = "127.0.0.1";
    int port = 8000;  ///< 0 takes any free one
    std::vector<std::string> dropped_parameters;
    int max_connections = 4608;  ///< more than a route's highest `concurrency`
    double client_timeout_seconds = 30;
};

/// Serves the OpenAI routes until the process ends. `listening` is told the port.
void serve(LoadedModel& model, const SchedulerOptions& scheduling, const ServerOptions& options,
           const std::function<void(int port)>& listening);

}  // namespace isoprobe::runner
