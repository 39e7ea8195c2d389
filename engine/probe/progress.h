#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace isoprobe {

struct RouteProgress {
    std::string name;
    std::int64_t planned = 0;
    std::int64_t done = 0;  ///< requests that need no further attempt
    std::int64_t failed_attempts = 0;
    std::string status;   ///< what its runner is doing before the run begins, or why it waits later
    std::string stopped;  ///< why it was given up
    std::int64_t throttled = 0;
};

struct Progress {
    bool started = false;  ///< the runners are up and the run file exists
    std::vector<RouteProgress> routes;
    double seconds = 0;  ///< since then
    std::string unit = "requests";
    std::optional<double> cost;  ///< so far, where every route has a price

    std::int64_t planned() const;
    /// With the requests that a stopped route will never send.
    std::int64_t done() const;
    /// Such as "about 1:05 left"; empty while that cannot be told.
    std::string time_left(const RouteProgress& route) const;
    /// One line: what the runners are doing, or the count and the time left.
    std::string describe() const;
};

/// With cents, or two digits that are not zero. It has no sign: prices are in any currency.
std::string money(double amount);

using ProgressReport = std::function<void(const Progress&)>;

}  // namespace isoprobe
