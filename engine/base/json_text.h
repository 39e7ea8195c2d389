// JSON taken apart as text. It builds no tree, so any size is cheap, and numbers stay as they were written.
// On text that is not valid JSON the results mean nothing, but are safe.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isoprobe {

/// The value that the text begins with, after any white space.
std::string_view first_json_value(std::string_view text);
/// Each entry of a list, or each member of an object with its name.
void each_json_entry(std::string_view container, const std::function<void(std::string_view)>& visit);
void each_json_member(std::string_view object,
                      const std::function<void(const std::string&, std::string_view)>& visit);
/// Empty if there is no such member.
std::string_view json_member(std::string_view object, std::string_view name);

/// What a JSON string says.
std::string unquoted_json(std::string_view string);
/// On one line, with sorted keys.
std::string compact_json(std::string_view value);
/// With null for Python's NaN, Infinity and -Infinity.
std::string with_finite_numbers(std::string_view line);

}  // namespace isoprobe
