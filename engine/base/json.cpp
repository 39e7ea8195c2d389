#include "engine/base/json.h"

#include "engine/base/json_limits.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

JsonExcess excess_in(std::string_view text) {
    return find_json_excess(text, most_json_depth, most_json_values);
}

/// The library's message without its error number and position.
std::string reason_of(const Json::exception& error) {
    const std::string_view message = error.what();
    const std::size_t dash = message.find(" - ");
    return printable(message.substr(dash != std::string_view::npos ? dash + 3 : message.find("] ") + 2), 120);
}

}  // namespace

std::optional<Json> try_parse_json(std::string_view text) {
    // The parser would take a zero byte for the end of the text.
    if (excess_in(text).kind != JsonExcess::Kind::None || text.find('\0') != std::string_view::npos)
        return std::nullopt;
    Json value = Json::parse(text, nullptr, false);
    if (value.is_discarded()) return std::nullopt;
    return value;
}

Json parse_json(std::string_view text, const Location& where, const std::string& remedy) {
    const auto at = [&](std::size_t offset) {
        return Location{where.file, where.line == 0 ? 0 : where.line - 1 + line_at(text, offset)};
    };
    if (const JsonExcess excess = excess_in(text); excess.kind != JsonExcess::Kind::None) {
        throw InputError(at(excess.offset),
                         excess.kind == JsonExcess::Kind::Depth
                             ? "the JSON is nested over " + std::to_string(most_json_depth) + " deep"
                             : "the JSON has over 20 million values",
                         remedy);
    }
    try {
        return Json::parse(text);
    } catch (const Json::parse_error& error) {
        throw InputError(at(error.byte - 1), "invalid JSON: " + reason_of(error), remedy);
    } catch (const Json::exception& error) {
        throw InputError(where, "invalid JSON: " + reason_of(error), remedy);
    }
}

std::string dump(const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string dump(const OrderedJson& value) {
    return value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

const Json& member(const Json& object, std::string_view key) {
    static const Json null;
    const auto found = object.find(key);
    return found == object.end() ? null : *found;
}

std::string string_member(const Json& object, std::string_view key) {
    const Json& value = member(object, key);
    return value.is_string() ? value.get<std::string>() : "";
}

bool is_index(const Json& value, std::uint64_t limit) {
    return value.is_number_unsigned() && value.get<std::uint64_t>() < limit;
}

std::string pointer_step(std::string_view key) {
    return "/" + replace_all(replace_all(key, "~", "~0"), "/", "~1");
}

std::string key_of_pointer_step(std::string_view step) {
    return replace_all(replace_all(step, "~1", "/"), "~0", "~");
}

std::string as_text(const Json& value) {
    return value.is_string() ? value.get<std::string>() : dump(value);
}

}  // namespace isoprobe
