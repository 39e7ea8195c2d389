#include "engine/providers/secret_names.h"

#include <algorithm>
#include <array>

#include "engine/base/digest.h"
#include "engine/base/regex.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr std::string_view digest_start = "[hidden:";
constexpr std::size_t digest_digits = 8;

/// Gets a secret's name, its value to read or change, and whether that name is a key's.
using SecretVisit = std::function<void(const std::string&, std::string&, bool)>;

std::string hyphenated(std::string_view name) {
    return replace_all(lower_case(name), "_", "-");
}

bool is_hidden_value(std::string_view value) {
    return value == hidden_secret || (value.starts_with(digest_start) && value.ends_with(']') &&
                                      value.size() == digest_start.size() + digest_digits + 1);
}

bool is_harmless(const std::string& name, const std::string& value, const Route& route) {
    constexpr std::array names{
        // Headers and queries.
        "accept", "accept-encoding", "accept-language", "alt", "anthropic-beta", "anthropic-version",
        "api-version", "cache-control", "content-type", "openai-beta", "user-agent", "x-title",
        // Variables of the engines.
        "cuda-visible-devices", "ollama-host", "ollama-keep-alive", "ollama-kv-cache-type",
        "vllm-attention-backend"};
    constexpr std::size_t longest_switch = 3;  // such as "1", "off" or "eu"
    const std::string words = hyphenated(name);
    return value.size() <= longest_switch || value == "true" || value == "false" || value == route.region ||
           value == route.model || words == "x-isoprobe-sampling-signature" ||
           (std::ranges::count(names, words) > 0 && !looks_like_key(value));
}

void visit_setting(const std::string& name, std::string& value, const Route& route,
                   const SecretVisit& visit) {
    const bool named_as_key = names_a_secret(name);
    if (named_as_key || !is_harmless(name, value, route)) visit(name, value, named_as_key);
}

/// Lets `change` work on the parts between the separators.
template <class Change>
void change_parts(std::string& text, char separator, Change change) {
    const std::vector<std::string_view> views = split(text, separator);
    std::vector<std::string> parts(views.begin(), views.end());
    change(parts);
    text = join(parts, std::string(1, separator));
}

/// Lets `change` work on the text from `start` on.
template <class Change>
void change_rest(std::string& text, std::size_t start, Change change) {
    std::string rest = text.substr(start);
    change(rest);
    text.replace(start, std::string::npos, rest);
}

void visit_url(std::string& url, const Route& route, const SecretVisit& visit) {
    const std::size_t host = url.find("://") + 3;
    if (const std::size_t at = url.substr(0, url.find_first_of("/?", host)).rfind('@');
        at != std::string::npos && at > host) {
        std::string login = url.substr(host, at - host);
        visit("login", login, true);
        url.replace(host, at - host, login);
    }
    const auto visit_pairs = [&](std::vector<std::string>& pairs) {
        for (std::string& pair : pairs) {
            const std::size_t equals = pair.find('=');
            // With no name, or only base64's padding after it, the whole is the value.
            const bool is_named =
                equals != std::string::npos && pair.find_first_not_of('=', equals) != std::string::npos;
            const std::string name = is_named ? pair.substr(0, equals) : "query";
            change_rest(pair, is_named ? equals + 1 : 0,
                        [&](std::string& value) { visit_setting(name, value, route, visit); });
        }
    };
    if (const std::size_t mark = url.find('?'); mark != std::string::npos)
        change_rest(url, mark + 1, [&](std::string& query) { change_parts(query, '&', visit_pairs); });
}

void visit_words(std::vector<std::string>& words, const Route& route, const SecretVisit& visit);

/// A command's flags say how an engine computes, so of these only what has a key's shape is a secret.
void visit_argument(const std::string& flag, std::string& word, const Route& route,
                    const SecretVisit& visit) {
    if (word.find(' ') != std::string::npos)  // a shell's script, or a header
        return change_parts(word, ' ',
                            [&](std::vector<std::string>& words) { visit_words(words, route, visit); });
    if (word.find("://") != std::string::npos) return visit_url(word, route, visit);
    const bool is_file = word.starts_with('/') || word.starts_with('.');
    if (is_hidden_value(word) ||
        (looks_like_key(word) && !is_file && word != route.model && !flag.ends_with("revision")))
        visit(flag, word, false);
}

/// Whether the word after this one is a key, as after "--api-key", "X-Token:" or "Bearer".
bool announces_key(const std::string& word, const std::string& next) {
    const auto is_scheme = [](const std::string& text) { return text == "Bearer" || text == "Basic"; };
    if (word.starts_with('-'))
        return word.find('=') == std::string::npos && names_a_secret(word) && !next.starts_with('-');
    return is_scheme(word) ||
           (word.ends_with(':') && names_a_secret(word.substr(0, word.size() - 1)) && !is_scheme(next));
}

void visit_words(std::vector<std::string>& words, const Route& route, const SecretVisit& visit) {
    for (std::size_t i = 0; i < words.size(); ++i) {
        std::string& word = words[i];
        const std::size_t equals = word.find('=');
        const std::string name = word.substr(0, equals);
        const bool is_pair = equals != std::string::npos;
        if (i > 0 && announces_key(words[i - 1], word)) {
            visit(words[i - 1], word, true);
        } else if (is_pair && names_a_secret(name)) {
            change_rest(word, equals + 1, [&](std::string& value) { visit(name, value, true); });
        } else if (is_pair && is_variable_name(replace_all(name, "-", "")) && !looks_like_key(name)) {
            change_rest(word, equals + 1,
                        [&](std::string& value) { visit_argument(name, value, route, visit); });
        } else {
            const bool follows_flag =
                i > 0 && words[i - 1].starts_with('-') && words[i - 1].find('=') == std::string::npos;
            visit_argument(follows_flag ? words[i - 1] : "argument-" + std::to_string(i), word, route, visit);
        }
    }
}

void visit_secrets(Route& route, const SecretVisit& visit) {
    if (route.url.find("://") != std::string::npos) visit_url(route.url, route, visit);
    for (auto& [name, value] : route.headers) visit_setting(name, value, route, visit);
    visit_words(route.key_command, route, visit);
    if (!route.launch) return;
    for (auto& [name, value] : route.launch->env) visit_setting(name, value, route, visit);
    visit_words(route.launch->command, route, visit);
}

/// The prefix keeps a run file from naming a variable that was set for another purpose.
std::string variable_for_hidden(const Route& route, const std::string& name) {
    std::string variable = "ISOPROBE_HIDDEN";
    for (const unsigned char letter : "_" + route.name + "_" + name) {
        if (letter < 128 && std::isalnum(letter) != 0) {
            variable += static_cast<char>(std::toupper(letter));
        } else if (!variable.ends_with('_')) {
            variable += '_';
        }
    }
    return variable;
}

}  // namespace

bool names_a_secret(std::string_view name) {
    const std::string words = hyphenated(name);
    const std::string last = words.substr(words.rfind('-') + 1);
    constexpr std::array whole{"key", "authorization", "auth",   "cookie", "sig",
                               "jwt", "pass",          "passwd", "pwd"};
    constexpr std::array endings{"apikey", "accesskey", "authkey",    "secretkey",  "token",
                                 "secret", "password",  "passphrase", "credential", "credentials"};
    const bool is_label =
        words.ends_with("cache-key") || words.ends_with("idempotency-key") || words.ends_with("routing-key");
    return !is_label &&
           (std::ranges::count(whole, last) > 0 ||
            std::ranges::any_of(endings, [&](const char* ending) { return last.ends_with(ending); }));
}

bool looks_like_key(std::string_view text) {
    static const Regex shapes(
        R"((?<![[:alnum:]])(?:(?:sk|pk|gsk|hf|xai|ghp)[-_][[:alnum:]_-]{12})"  // a vendor's prefix
        R"(|(?=[[:alnum:]]*\d[[:alpha:]])[[:alnum:]]{12})"                     // digits amid letters
        R"(|[[:alnum:]]{24}|[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}))");  // longer than a word, or a UUID
    const auto found = shapes.find_all(repair_utf8(text.substr(0, 4096)));
    return !found || !found->empty();
}

bool is_variable_name(std::string_view name) {
    return !name.empty() &&
           lower_case(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

std::vector<WrittenSecret> written_secrets(const Route& route) {
    std::vector<WrittenSecret> found;
    Route copy = route;
    visit_secrets(copy, [&](const std::string&, const std::string& value, bool named_as_key) {
        found.push_back({value, named_as_key});
    });
    return found;
}

Route without_secrets(Route route) {
    visit_secrets(route, [](const std::string&, std::string& value, bool named_as_key) {
        if (named_as_key) value = hidden_secret;
        if (!is_hidden_value(value))
            value = std::string(digest_start) + sha256_hex(value).substr(0, digest_digits) + "]";
    });
    return route;
}

Route without_keys(Route route) {
    visit_secrets(route, [](const std::string&, std::string& value, bool named_as_key) {
        const bool has_login = value.find("://") != std::string::npos && value.find('@') != std::string::npos;
        const bool may_be_code =
            value.starts_with('/') || value.find_first_of("$`|;<>(") != std::string::npos;
        if (named_as_key || (!may_be_code && (has_login || looks_like_key(value)))) value = hidden_secret;
    });
    return route;
}

std::vector<std::string> command_without_secrets(std::vector<std::string> command) {
    return without_secrets({.key_command = std::move(command)}).key_command;
}

std::vector<std::string> command_without_keys(std::vector<std::string> command) {
    return without_keys({.key_command = std::move(command)}).key_command;
}

std::vector<std::string> hidden_variables(const Route& route) {
    std::vector<std::string> variables;
    fill_hidden(route, [&](const std::string& variable) { return variables.emplace_back(variable); });
    return variables;
}

Route fill_hidden(Route route, const std::function<std::string(const std::string&)>& value_of) {
    visit_secrets(route, [&](const std::string& name, std::string& value, bool) {
        if (is_hidden_value(value)) value = value_of(variable_for_hidden(route, name));
    });
    return route;
}

}  // namespace isoprobe
