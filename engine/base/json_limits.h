#pragma once

#include <cstddef>
#include <string_view>

namespace isoprobe {

/// In one document: parsed, a value takes up to fifty times its bytes.
inline constexpr std::size_t most_json_values = 20'000'000;

struct JsonExcess {
    enum class Kind { None, Depth, Values };
    Kind kind = Kind::None;
    std::size_t offset = 0;
    std::size_t values = 0;  ///< up to there
};

/// Where a text first nests deeper, or holds more values, than allowed. It parses and allocates nothing.
JsonExcess find_json_excess(std::string_view text, int most_depth,
                            std::size_t most_values = std::string_view::npos);

}  // namespace isoprobe
