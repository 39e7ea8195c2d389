#include "engine/import/logged_keys.h"

#include <algorithm>
#include <array>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/providers/secret_names.h"

namespace isoprobe {
namespace {

constexpr std::array logged_key_endings{"apikey",        "accesskey", "secretkey",   "secret",
                                        "password",      "authtoken", "accesstoken", "sessiontoken",
                                        "authorization", "cookie"};

std::string joined_words(std::string_view text) {
    std::string letters = lower_case(text);
    std::erase_if(letters, [](char letter) { return letter == '-' || letter == '_' || letter == ' '; });
    return letters;
}

bool hide_logged_keys(Json& value) {
    // A CSV cell holds its JSON as text.
    if (value.is_string()) {
        const std::string hidden = without_logged_keys(value);
        return std::exchange(value.get_ref<std::string&>(), hidden) != hidden;
    }
    if (!value.is_structured()) return false;
    bool found = false;
    for (const auto& [name, entry] : value.items()) {
        const bool is_key = entry.is_string() && names_a_logged_key(name);
        if (is_key) entry = hidden_secret;
        found = is_key || hide_logged_keys(entry) || found;
    }
    return found;
}

}  // namespace

bool names_a_logged_key(std::string_view name) {
    const std::string letters = joined_words(name);
    return std::ranges::any_of(logged_key_endings,
                               [&](const char* ending) { return letters.ends_with(ending); });
}

std::string without_logged_keys(std::string text) {
    if (!text.starts_with('{') && !text.starts_with('[')) return text;
    // Most records name no key, and need no second parse.
    const std::string letters = joined_words(text);
    if (std::ranges::none_of(logged_key_endings,
                             [&](const char* ending) { return letters.find(ending) != std::string::npos; }))
        return text;
    if (std::optional<Json> value = try_parse_json(text); value && hide_logged_keys(*value))
        return dump(*value);
    return text;
}

}  // namespace isoprobe
