#include "engine/probe/progress.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"

namespace isoprobe {

std::string money(double amount) {
    return amount > 0 && amount < 0.1
               ? fmt::format("{:.{}f}", amount, 1 - static_cast<int>(std::floor(std::log10(amount))))
               : fmt::format("{:.2f}", amount);
}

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
        const bool is_engine = !routes.empty() && routes[0].status.starts_with("waiting");
        return is_engine ? routes[0].status : "loading the model";
    }
    std::int64_t failed = 0;
    std::int64_t throttled = 0;
    for (const RouteProgress& route : routes) {
        failed += route.failed_attempts - route.throttled;
        throttled += route.throttled;
    }
    std::string line = fmt::format("{} of {} {}", done(), planned(), unit);
    if (failed > 0) line += ", " + counted(failed, "failed attempt");
    if (throttled > 0) line += ", throttled " + counted(throttled, "time");
    if (cost) line += ", cost " + money(*cost);
    // Routes run side by side, so the run ends with the one that is furthest behind.
    double slowest = 1;
    for (const RouteProgress& route : routes) {
        if (route.stopped.empty() && route.planned > 0)
            slowest = std::min(slowest, static_cast<double>(route.done) / static_cast<double>(route.planned));
    }
    if (slowest > 0.05 && slowest < 1 && seconds > 2) {
        const auto left = static_cast<long long>(seconds * (1 - slowest) / slowest) + 1;
        line += fmt::format(", about {}:{:02} left", left / 60, left % 60);
    }
    return line;
}

}  // namespace isoprobe
