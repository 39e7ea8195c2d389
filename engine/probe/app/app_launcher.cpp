#include "engine/probe/app/app_launcher.h"

#include <unistd.h>

#include "engine/base/digest.h"
#include "engine/probe/consent.h"
#include "engine/providers/secret_names.h"

namespace isoprobe {
namespace {

constexpr const char* placeholder_key = "isoprobe-placeholder";

/// A program may start another in a session of its own, as MCP clients do, which no signal to its group
/// reaches. But it inherits the mark in its environment.
constexpr const char* sweep_script = R"sh(read -r _
for _ in 1 2 3 4 5; do
    marked=$(grep -lszxF "ISOPROBE_APP_RUN=$1" /proc/[0-9]*/environ | cut -d/ -f3)
    [ -n "$marked" ] || exit 0
    kill -KILL $marked
done)sh";

Withheld variables_with_keys(const Suite& suite, const Secrets& secrets) {
    Withheld names{"ANTHROPIC_AUTH_TOKEN"};
    for (const Route* route : routes_in_use(suite, {.include_fallbacks = true})) {
        names.insert(route->key_env);
        for (const auto& [header_name, variable] : route->header_env) names.insert(variable);
        for (const std::string& variable : hidden_variables(*route)) names.insert(variable);
    }
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string setting = *entry;
        const std::size_t equals = setting.find('=');
        if (secrets.holds_one(setting.substr(equals + 1))) names.insert(setting.substr(0, equals));
    }
    return names;
}

}  // namespace

AppLauncher::AppLauncher(const Suite& suite, std::string folder, const Secrets& secrets)
    : folder_(std::move(folder)),
      withheld_(variables_with_keys(suite, secrets)),
      mark_(random_hex(16)),
      sweeper_({"/bin/sh", "-c", sweep_script, "isoprobe", mark_}, FileDescriptor(), {}, withheld_) {}

AppLauncher::~AppLauncher() {
    sweeper_.ask_to_end();
}

std::unique_ptr<ChildProcess> AppLauncher::start(const App& app, const Case& each,
                                                 const std::string& address) const {
    // LangChain and LiteLLM have names of their own for the addresses, which would win over the SDKs'.
    Variables variables{{"OPENAI_BASE_URL", address + "/v1"},
                        {"OPENAI_API_BASE", address + "/v1"},
                        {"OPENAI_API_KEY", placeholder_key},
                        {"ANTHROPIC_BASE_URL", address},
                        {"ANTHROPIC_API_URL", address},
                        {"ANTHROPIC_API_BASE", address},
                        {"ANTHROPIC_API_KEY", placeholder_key},
                        {"ISOPROBE_APP_RUN", mark_},
                        // Else it sends every prompt to OpenAI, whatever the route.
                        {"OPENAI_AGENTS_DISABLE_TRACING", "1"}};
    std::string direct = environment("no_proxy");
    if (direct.empty()) direct = environment("NO_PROXY");
    if (direct != "*") direct += direct.empty() ? "127.0.0.1" : ",127.0.0.1";
    variables["no_proxy"] = variables["NO_PROXY"] = direct;
    return start_command(app.command, folder_, each.row + "\n", variables, withheld_);
}

}  // namespace isoprobe
