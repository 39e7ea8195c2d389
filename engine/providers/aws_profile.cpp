#include "engine/providers/aws_profile.h"

#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// No key holds a quote, and one that was pasted from an `export` line has a pair around it.
std::string_view unquoted_key(std::string_view key) {
    const bool is_quoted = key.size() > 1 && key.front() == key.back() && (key[0] == '"' || key[0] == '\'');
    return is_quoted ? key.substr(1, key.size() - 2) : key;
}

}  // namespace

std::map<std::string, std::string> read_aws_profile(std::string_view text, std::string_view profile) {
    std::map<std::string, std::string> settings;
    const std::string lines = replace_all(text, "\r", "\n");
    bool inside = false;
    for (const std::string_view raw : split(lines, '\n')) {
        const std::string_view line = trim(raw);
        const std::size_t mark = line.find_first_of("=:");
        if (line.starts_with('[')) {
            const std::string_view name = trim(line.substr(1, line.find(']') - 1));
            const bool is_marked = name.starts_with("profile ");
            inside = replace_all(is_marked ? trim(name.substr(8)) : name, "\"", "") == profile;
        } else if (inside && mark != std::string_view::npos && !line.starts_with('#') &&
                   !line.starts_with(';')) {
            const std::string name = lower_case(trim(line.substr(0, mark)));
            const std::string_view value = trim(line.substr(mark + 1));
            settings.try_emplace(name, name.starts_with("aws_") ? unquoted_key(value) : value);
        }
    }
    return settings;
}

}  // namespace isoprobe
