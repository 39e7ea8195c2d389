#include "engine/base/json_limits.h"

namespace isoprobe {

JsonExcess find_json_excess(std::string_view text, int most_depth, std::size_t most_values) {
    int depth = 0;
    std::size_t values = 0;
    bool in_string = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char byte = text[i];
        if (byte == '"') {
            in_string = !in_string;
        } else if (in_string) {
            if (byte == '\\') ++i;
        } else if (byte == '[' || byte == '{' || byte == ',') {
            if (byte != ',' && ++depth > most_depth) return {JsonExcess::Kind::Depth, i, values};
            if (++values > most_values) return {JsonExcess::Kind::Values, i, values};
        } else if (byte == ']' || byte == '}') {
            --depth;
        }
    }
    return {JsonExcess::Kind::None, text.size(), values};
}

}  // namespace isoprobe
