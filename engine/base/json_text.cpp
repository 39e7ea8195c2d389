#include "engine/base/json_text.h"

#include <map>

#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// Just past the string that opens at `at`.
std::size_t end_of_string(std::string_view text, std::size_t at) {
    // A quote ends it unless an odd number of backslashes comes before.
    do {
        at = text.find('"', at + 1);
    } while (at != std::string_view::npos && (at - text.find_last_not_of('\\', at - 1)) % 2 == 0);
    return at == std::string_view::npos ? text.size() : at + 1;
}

bool lies_between_values(char byte) {
    return byte == ',' || byte == ':' || static_cast<unsigned char>(byte) <= ' ';
}

/// Takes the next name or value off the inside of a list or an object. Empty at its end.
std::string_view take_json_value(std::string_view& rest) {
    while (!rest.empty() && lies_between_values(rest[0])) rest.remove_prefix(1);
    std::size_t end = 0;
    for (int depth = 0; end < rest.size();) {
        const char byte = rest[end];
        const bool closes = byte == ']' || byte == '}';
        if (depth == 0 && (closes || lies_between_values(byte))) break;
        end = byte == '"' ? end_of_string(rest, end) : end + 1;
        depth += int{byte == '[' || byte == '{'} - int{closes};
        if (depth == 0 && (closes || byte == '"')) break;
    }
    const std::string_view value = rest.substr(0, end);
    rest.remove_prefix(end);
    return value;
}

}  // namespace

std::string_view first_json_value(std::string_view text) {
    return take_json_value(text);
}

void each_json_entry(std::string_view container, const std::function<void(std::string_view)>& visit) {
    if (!container.starts_with('[')) return;
    container.remove_prefix(1);
    for (std::string_view value; !(value = take_json_value(container)).empty();) visit(value);
}

void each_json_member(std::string_view object,
                      const std::function<void(const std::string&, std::string_view)>& visit) {
    if (!object.starts_with('{')) return;
    object.remove_prefix(1);
    for (std::string_view name; !(name = take_json_value(object)).empty();)
        visit(unquoted_json(name), take_json_value(object));
}

std::string_view json_member(std::string_view object, std::string_view name) {
    std::string_view found;
    each_json_member(object, [&](const std::string& key, std::string_view value) {
        if (key == name) found = value;
    });
    return found;
}

std::string unquoted_json(std::string_view string) {
    if (string.size() < 2 || string[0] != '"') return std::string(string);
    if (string.find('\\') == std::string_view::npos) return std::string(string.substr(1, string.size() - 2));
    return as_text(try_parse_json(string).value_or(""));
}

std::string compact_json(std::string_view value) {
    std::vector<std::string> parts;
    if (value.starts_with('[')) {
        each_json_entry(value, [&](std::string_view entry) { parts.push_back(compact_json(entry)); });
        return "[" + join(parts, ",") + "]";
    }
    if (value.starts_with('{')) {
        std::map<std::string, std::string_view> members;
        each_json_member(value,
                         [&](const std::string& name, std::string_view entry) { members[name] = entry; });
        parts.reserve(members.size());
        for (const auto& [name, entry] : members)
            parts.push_back(dump(Json(name)) + ":" + compact_json(entry));
        return "{" + join(parts, ",") + "}";
    }
    return value.find('\\') == std::string_view::npos ? std::string(value) : dump(Json(unquoted_json(value)));
}

std::string with_finite_numbers(std::string_view line) {
    std::string finite;
    while (!line.empty()) {
        const std::string_view bare = line.substr(0, line.find('"'));
        const std::size_t end = bare.size() < line.size() ? end_of_string(line, bare.size()) : line.size();
        finite += replace_all(replace_all(replace_all(bare, "-Infinity", "null"), "Infinity", "null"), "NaN",
                              "null");
        finite += line.substr(bare.size(), end - bare.size());
        line.remove_prefix(end);
    }
    return finite;
}

}  // namespace isoprobe
