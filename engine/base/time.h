// Times are microseconds since the Unix epoch.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace isoprobe {

/// ISO 8601, 02.01.2026 or a date with its month's name, taken as UTC where it has no offset; or Unix time in
/// seconds, down to nanoseconds.
std::optional<std::int64_t> parse_time(std::string_view text);

/// In UTC, by strftime's `format`.
std::string format_time(std::int64_t time, const char* format = "%F %H:%M UTC");

}  // namespace isoprobe
