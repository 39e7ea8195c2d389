#pragma once

#include <string>
#include <string_view>

namespace isoprobe {

/// The keys of two JSON objects, neither empty and each on one line, as one line.
inline std::string merge_json_objects(std::string_view first, std::string_view second) {
    return std::string(first.substr(0, first.rfind('}'))) + "," +
           std::string(second.substr(1, second.rfind('}'))) + "\n";
}

}  // namespace isoprobe
