#include "engine/providers/curl_command.h"

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/providers/catalog.h"
#include "engine/providers/protocol.h"
#include "engine/providers/secret_names.h"
#include "engine/providers/signing.h"

namespace isoprobe {
namespace {

/// A terminal would act on a control character, so those are spelt as escapes.
std::string shell_word(std::string_view text) {
    if (printable(text, text.size()) == text) return "'" + replace_all(text, "'", R"('\'')") + "'";
    std::string word = "$'";
    for (const unsigned char byte : text) {
        const bool plain = byte >= ' ' && byte < 127 && byte != '\'' && byte != '\\';
        word += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
    }
    return word + "'";
}

std::string secret_header(const std::string& start, const std::string& variable) {
    return fmt::format("-H {}\"${}\"", shell_word(start), is_variable_name(variable) ? variable : "KEY");
}

/// To curl, a header that begins with @ names a file to send.
bool is_header(std::string_view line) {
    return !line.starts_with('@');
}

}  // namespace

std::string curl_command(const Route& route, const std::string& body) {
    const Route stored = without_secrets(route);
    const auto blank = [](const std::string& variable) { return "[" + variable + "]"; };
    Route shown = fill_hidden(stored, blank);
    // The shell stops at a variable that is not set, and names it.
    const auto with_variables = [&, variables = hidden_variables(stored)](std::string_view text) {
        std::string word = shell_word(text);
        for (const std::string& variable : variables)
            word = replace_all(word, blank(variable), "'\"${" + variable + ":?}\"'");
        return word;
    };
    if (!route.local.empty()) shown.url = "http://127.0.0.1:8000/v1";
    const HttpRequest request = address_request(shown);
    std::vector<std::string> lines{"curl --silent --show-error --globoff --proto =http,https --url " +
                                   with_variables(request.url)};
    for (const std::string& line : request.headers) {
        if (is_header(line)) lines.push_back("-H " + with_variables(line));
    }
    for (const auto& [name, variable] : route.header_env) {
        if (is_header(name)) lines.push_back(secret_header(name + ": ", variable));
    }
    if (!route.key_command.empty()) {
        lines.push_back(secret_header(key_header_start(route), "TOKEN"));
    } else if (!route.key_env.empty() || cloud_of(route.api) == Cloud::Aws) {
        // A Bedrock API key, since curl before 8.14 may sign a model id wrongly.
        lines.push_back(secret_header(key_header_start(route),
                                      route.key_env.empty() ? "AWS_BEARER_TOKEN_BEDROCK" : route.key_env));
    }
    lines.push_back("--data-raw " + shell_word(body));
    return join(lines, " \\\n  ");
}

}  // namespace isoprobe
