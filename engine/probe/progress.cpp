#include "engine/probe/progress.h"

#include <fmt/core.h>

#include "engine/base/text.h"

namespace isoprobe {

std::int64_t Progress::planned() const {
    std::int64_t total = 0;
    for (const RouteProgress& route : routes) total += route.planned;
    return total;
}

std::int64_t Progress::done() const {
    std::int64_t total = 0;
    for (const RouteProgress& route : routes) total += route.stopped.empty() ? route.done : route.planned;
    return total;
}

std::string Progress::describe() const {
    if (!started) {
        for (const RouteProgress& route : routes) {
            if (route.status.starts_with("downloading")) return route.status;
        }
        return "loading the model";
    }
    std::int64_t failed = 0;
    for (const RouteProgress& route : routes) failed += route.failed_attempts;
    std::string line = fmt::format("{} of {} requests", done(), planned());
    if (failed > 0) line += ", " + counted(failed, "failed attempt");
    if (done() * 20 > planned() && done() < planned() && seconds > 2) {
        const auto left = static_cast<long long>(seconds * static_cast<double>(planned() - done()) /
                                                 static_cast<double>(done())) +
                          1;
        line += fmt::format(", about {}:{:02} left", left / 60, left % 60);
    }
    return line;
}

}  // namespace isoprobe
