#include "engine/probe/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

double share_done(const RouteProgress& route) {
    return route.stopped.empty() && route.planned > 0
               ? static_cast<double>(route.done) / static_cast<double>(route.planned)
               : 1;
}

}  // namespace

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

std::string Progress::time_left(const RouteProgress& route) const {
    const double share = share_done(route);
    if ((share <= 0.05 && route.done < 100) || share >= 1 || seconds <= 2) return "";
    const auto left = static_cast<long long>(seconds * (1 - share) / share) + 1;
    return fmt::format("about {}:{:02} left", left / 60, left % 60);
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
    for (const RouteProgress& route : routes) {
        if (route.status.starts_with("pausing")) return line + "; " + route.name + " is " + route.status;
    }
    // Routes run side by side, so the run ends with the one that is furthest behind.
    const RouteProgress* slowest = nullptr;
    for (const RouteProgress& route : routes) {
        if (slowest == nullptr || share_done(route) < share_done(*slowest)) slowest = &route;
    }
    const std::string left = slowest == nullptr ? "" : time_left(*slowest);
    return left.empty() ? line : line + ", " + left;
}

}  // namespace isoprobe
