#include "engine/suite/secret_names.h"

#include <algorithm>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// Calls `visit` with each secret of "name=value" words, and of flags that are followed by their value.
template <class Visit>
void visit_secret_words(std::vector<std::string>& words, Visit visit) {
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::size_t equals = words[i].find('=');
        if (!names_a_secret(words[i].substr(0, equals))) continue;
        if (equals != std::string::npos) {
            std::string value = words[i].substr(equals + 1);
            visit(value);
            words[i].replace(equals + 1, std::string::npos, value);
        } else if (words[i].starts_with('-') && i + 1 < words.size() && !words[i + 1].starts_with('-')) {
            visit(words[++i]);
        }
    }
}

template <class Visit>
void visit_secrets(Route& route, Visit visit) {
    const auto visit_values = [&](std::map<std::string, std::string>& entries) {
        for (auto& [name, value] : entries) {
            if (names_a_secret(name)) visit(value);
        }
    };
    if (const std::size_t mark = route.url.find('?'); mark != std::string::npos) {
        const std::vector<std::string_view> parts = split(std::string_view(route.url).substr(mark + 1), '&');
        std::vector<std::string> pairs(parts.begin(), parts.end());
        visit_secret_words(pairs, visit);
        route.url.replace(mark + 1, std::string::npos, join(pairs, "&"));
    }
    visit_values(route.headers);
    visit_secret_words(route.key_command, visit);
    if (!route.launch) return;
    visit_values(route.launch->env);
    visit_secret_words(route.launch->command, visit);
}

}  // namespace

bool names_a_secret(std::string_view name) {
    const std::string words = replace_all(lower_case(name), "_", "-");
    const std::string last = words.substr(words.rfind('-') + 1);
    constexpr std::string_view secrets[] = {"key",           "apikey", "token",  "secret", "password",
                                            "authorization", "auth",   "cookie", "sig"};
    const bool is_label =
        words.ends_with("cache-key") || words.ends_with("idempotency-key") || words.ends_with("routing-key");
    return std::ranges::count(secrets, last) > 0 && !is_label;
}

bool is_variable_name(std::string_view name) {
    return !name.empty() &&
           lower_case(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

std::vector<std::string> written_secrets(const Route& route) {
    std::vector<std::string> found;
    Route copy = route;
    visit_secrets(copy, [&](const std::string& value) { found.push_back(value); });
    return found;
}

Route without_secrets(Route route) {
    visit_secrets(route, [](std::string& value) { value = hidden_secret; });
    return route;
}

}  // namespace isoprobe
