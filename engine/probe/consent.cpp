#include "engine/probe/consent.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/http.h"
#include "engine/base/text.h"
#include "engine/providers/catalog.h"
#include "engine/providers/secret_names.h"

namespace isoprobe {
namespace {

/// The user's own; empty if it sends none.
std::string secrets_sent_by(const Route& route) {
    std::vector<std::string> secrets;
    if (!route.key_env.empty()) secrets.push_back("the key in " + printable(route.key_env));
    if (!route.key_command.empty()) secrets.emplace_back("the token from its key_command");
    if (secrets.empty() && cloud_of(route.api) == Cloud::Aws) secrets.emplace_back("your AWS credentials");
    for (const auto& [name, variable] : route.header_env)
        secrets.push_back("the value of " + printable(variable));
    for (const std::string& variable : hidden_variables(route)) secrets.push_back("the value of " + variable);
    return list_in_words(secrets);
}

std::string command_line(const std::vector<std::string>& words,
                         const std::map<std::string, std::string>& variables = {}) {
    std::string line;
    for (const auto& [name, value] : variables) line += fmt::format("{}={} ", name, value);
    line += join(words, " ");
    return in_quotes(line, line.size());  // whole, or its end could hide anything
}

/// Anyone can make an Azure resource, and a provider may show a request's other headers to its account's
/// owner.
bool is_own_key_to_provider(const Route& route, const std::string& host) {
    const std::string variable = lower_case(route.key_env);
    const bool is_foreign = host.ends_with(".azure.com") && !variable.empty() &&
                            variable.find("azure") == std::string::npos &&
                            variable.find("openai") == std::string::npos;
    return is_providers_host(host) && route.header_env.empty() && hidden_variables(route).empty() &&
           !is_foreign;
}

std::vector<std::string> commands_of(const std::vector<const Route*>& routes) {
    std::vector<std::string> sentences;
    for (const Route* each : routes) {
        const Route route = without_keys(*each);
        if (route.launch)
            sentences.push_back(fmt::format("route {} launches {}", printable(route.name),
                                            command_line(route.launch->command, route.launch->env)));
        if (!route.key_command.empty())
            sentences.push_back(fmt::format("route {} gets its token by running {}", printable(route.name),
                                            command_line(route.key_command)));
    }
    return sentences;
}

std::vector<std::string> apps_of(const Suite& suite) {
    std::vector<std::string> sentences;
    for (const Eval& eval : suite.evals) {
        if (eval.app)
            sentences.push_back(fmt::format("the eval {} runs {} for each episode", in_quotes(eval.name),
                                            command_line(command_without_keys(eval.app->command))));
    }
    return sentences;
}

void require_encrypted(const Route& route) {
    const std::optional<UrlParts> url = parse_url(route.url);
    if (!url || url->scheme == "https" || is_loopback(url->host) || route.allow_http) return;
    if (secrets_sent_by(route).empty() && without_keys(route) == route) return;
    throw InputError(
        fmt::format("route {} would send a key to {} over plain HTTP, where anyone on the way can read it. "
                    "Use https, or give the route `allow_http: true`.",
                    route.name, url->host));
}

}  // namespace

std::string KeyTransfer::describe() const {
    return fmt::format("route {} sends {} to {}", printable(route), secret, printable(host));
}

std::vector<const Route*> judges_of(const Suite& suite) {
    std::vector<const Route*> judges;
    for (const Eval& eval : suite.evals) {
        for (const Route& judge : eval.scorer.judge) judges.push_back(&judge);
        for (const Route& judge : eval.meaning.judge) judges.push_back(&judge);
    }
    return judges;
}

std::vector<const Route*> routes_in_use(const Suite& suite, const ProbeOptions& options) {
    std::vector<const Route*> routes = judges_of(suite);
    for (const Route& route : suite.routes) {
        if (!route.fallback || options.include_fallbacks) routes.push_back(&route);
    }
    return routes;
}

std::vector<KeyTransfer> unapproved_transfers(const std::vector<const Route*>& routes,
                                              const ProbeOptions& options) {
    std::vector<std::string> allowed;
    const std::string listed =
        lower_case(join(options.allowed_hosts, ",") + "," + environment("ISOPROBE_ALLOW_HOSTS"));
    for (const std::string_view host : split(listed, ',')) allowed.emplace_back(trim(host));
    std::vector<KeyTransfer> transfers;
    for (const Route* route : routes) {
        const std::optional<UrlParts> url = parse_url(route->url);
        const std::string secret = secrets_sent_by(*route);
        if (!url || secret.empty()) continue;
        const auto check = [&](const std::string& host) {
            if (!is_loopback(host) && !is_own_key_to_provider(*route, host) &&
                std::ranges::count(allowed, host) == 0)
                transfers.push_back({route->name, secret, host});
        };
        check(url->host);
        // A proxy reads what is not encrypted, or is encrypted for an authority that the suite brought along.
        if (!route->proxy.empty() && (url->scheme == "http" || !route->ca_file.empty()))
            check(proxy_host(route->proxy));
    }
    return transfers;
}

std::vector<std::string> actions_needing_consent(const Suite& suite, const ProbeOptions& options) {
    const std::vector<const Route*> routes = routes_in_use(suite, options);
    std::vector<std::string> actions = commands_of(routes);
    std::ranges::move(apps_of(suite), std::back_inserter(actions));
    for (const KeyTransfer& transfer : unapproved_transfers(routes, options))
        actions.push_back(transfer.describe());
    for (const Eval& eval : suite.evals) {
        if (!eval.meaning.command.empty())
            actions.push_back(fmt::format("the eval {} compares replies by running {}", in_quotes(eval.name),
                                          command_line(command_without_keys(eval.meaning.command))));
        if (!eval.scorer.command.empty())
            actions.push_back(fmt::format("the eval {} scores by running {}", in_quotes(eval.name),
                                          command_line(command_without_keys(eval.scorer.command))));
    }
    return actions;
}

void require_consent_to_apps(const Suite& suite, const ProbeOptions& options) {
    if (const auto apps = apps_of(suite); !apps.empty() && !options.allow_launch)
        throw InputError(join(apps, "; ") + ". If you trust this suite, pass --allow-launch.");
}

void require_consent(const std::vector<const Route*>& routes, const ProbeOptions& options) {
    if (const auto commands = commands_of(routes); !commands.empty() && !options.allow_launch)
        throw InputError(join(commands, "; ") + ". If you trust this suite, pass --allow-launch.");
    for (const Route* route : routes) require_encrypted(*route);
    std::vector<std::string> sentences, hosts;
    for (const KeyTransfer& transfer : unapproved_transfers(routes, options)) {
        sentences.push_back(transfer.describe());
        if (std::ranges::count(hosts, printable(transfer.host)) == 0)
            hosts.push_back(printable(transfer.host));
    }
    if (hosts.empty()) return;
    throw InputError(
        fmt::format("{}. If that is meant, pass --allow-host {}, or list it in ISOPROBE_ALLOW_HOSTS.",
                    join(sentences, "; "), join(hosts, ",")));
}

}  // namespace isoprobe
