// Slow to compile: include it from source files only, and json_fwd.h from headers.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/error.h"
#include "engine/base/json_fwd.h"

namespace isoprobe {

/// Deeper documents are refused, since copying or printing one recurses.
inline constexpr int most_json_depth = 128;

/// Nothing if `text` is not JSON or is nested too deeply.
std::optional<Json> try_parse_json(std::string_view text);
/// Throws InputError with the line. `where.line` is the line on which `text` begins.
Json parse_json(std::string_view text, const Location& where, const std::string& remedy);

/// One line. Bytes that are not UTF-8 become U+FFFD.
std::string dump(const Json& value);
std::string dump(const OrderedJson& value);

/// The member, or null if there is none or `object` is not an object.
const Json& member(const Json& object, std::string_view key);
/// The member if it is a string, else empty.
std::string string_member(const Json& object, std::string_view key);
/// Whether it is a whole number from 0 to `limit` - 1. The library's own `<` takes 2^63 and up as negative.
bool is_index(const Json& value, std::uint64_t limit);
/// A key as one step of a JSON Pointer, with its slash.
std::string pointer_step(std::string_view key);
/// The reverse, for a step without its slash.
std::string key_of_pointer_step(std::string_view step);
/// A string as itself, anything else as JSON.
std::string as_text(const Json& value);

}  // namespace isoprobe
