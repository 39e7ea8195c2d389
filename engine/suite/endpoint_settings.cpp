#include "engine/suite/endpoint_settings.h"

#include "engine/base/http.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/providers/catalog.h"
#include "engine/providers/secret_names.h"
#include "engine/suite/setting_json.h"

namespace isoprobe {
namespace {

constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyz0123456789-_";

std::string with_region(const std::string& text, const Setting& where, const Route& route) {
    if (text.find("{region}") == std::string::npos) return text;
    if (route.region.empty())
        where.fail(route.api + " needs a region here", "Add `region: NAME`, or `regions: [A, B]`");
    if (lower_case(route.region).find_first_not_of(name_letters) != std::string::npos)
        where.fail("the region " + in_quotes(route.region) + " cannot be part of an address",
                   "Use the provider's code for it, such as eu-west-1");
    return replace_all(text, "{region}", route.region);
}

std::string regional_text(const Setting& setting, const Route& route) {
    return with_region(setting.text_or(""), setting, route);
}

std::string variable_name(const Setting& setting, const Route& route) {
    std::string code = replace_all(route.region, "-", "_");
    std::ranges::transform(code, code.begin(), [](unsigned char letter) { return std::toupper(letter); });
    std::string name = replace_all(setting.text(), "{region}", code);
    // The value is not echoed: it may be the key itself.
    // Some keys are valid names, but a variable's name seldom has a key's shape.
    const bool is_pasted_key = looks_like_key(name) && std::ranges::any_of(name, ::islower) &&
                               std::ranges::any_of(name, ::isdigit) && name.size() >= 24;
    if (!name.empty() && (!is_variable_name(name) || (is_pasted_key && environment(name).empty())))
        setting.fail(setting.key() + " is not the name of an environment variable",
                     "Export the key, and give only the variable's name here");
    return name;
}

std::vector<std::string> words_of(const Setting& setting) {
    if (setting && !setting.is_list())
        setting.fail(setting.key() + " must be a list",
                     "Write it as [program, argument, ...]; no shell reads it");
    std::vector<std::string> words;
    for (const Setting& word : setting.items()) words.push_back(word.text());
    return words;
}

std::string usual_url(const Api& api, const Route& route) {
    if (cloud_of(route.api) != Cloud::Vertex) return api.url;
    if (route.region == "global") return "https://aiplatform.googleapis.com/v1";
    return route.region == "us" || route.region == "eu" ? "https://aiplatform.{region}.rep.googleapis.com/v1"
                                                        : api.url;
}

UrlParts read_url(const RouteKeys& keys, const Api& api, Route& route) {
    const Setting url = keys["url"];
    // With neither, a forgotten url would send the prompts to OpenAI.
    if (!url && (!keys["api"] || api.url.empty()))
        keys.route.require("url", api.cloud == Cloud::Azure
                                      ? "https://RESOURCE.openai.azure.com"
                                      : (route.is_plain_http() ? "http://127.0.0.1:8080/classify"
                                                               : "https://api.openai.com/v1"));
    route.url = with_region(url.text_or(usual_url(api, route)), url, route);
    if (cloud_of(route.api) == Cloud::Vertex && route.url.find("/projects/") == std::string::npos) {
        const std::string project =
            (keys["project"] ? keys["project"] : keys.route.require("project", "PROJECT_ID")).text();
        while (route.url.ends_with('/')) route.url.pop_back();
        if (route.url.find("/v1") == std::string::npos) route.url += "/v1";
        route.url +=
            with_region("/projects/" + percent_encode(project, ":") + "/locations/{region}", url, route);
    }
    if (cloud_of(route.api) == Cloud::Aws)
        with_region("{region}", keys["api"], route);  // the signature names it
    const auto parts = parse_url(route.url);
    if (!parts)
        url.fail("url is not an http:// or https:// address", "Write it like http://127.0.0.1:8000/v1");
    if (parts->has_credentials)
        url.fail("url holds a password, which the run file would keep", "Pass a key with key_env");
    return *parts;
}

void read_key_source(const RouteKeys& keys, const Api& api, const UrlParts& url, Route& route) {
    route.key_command = words_of(keys["key_command"]);
    route.aws_profile = regional_text(keys["aws_profile"], route);
    if (const Setting variable = keys["key_env"]) {
        if (!route.key_command.empty())
            variable.fail("the route has both key_env and key_command", "Keep one of the two");
        route.key_env = variable_name(variable, route);
    } else if (!variable.exists() && route.key_command.empty() && is_providers_host(url.host)) {
        const auto usual = parse_url(api.url);
        const bool own = usual ? url.host.ends_with(usual->host) : url.host.ends_with(".azure.com");
        if (own) route.key_env = api.key_env;
        if (cloud_of(route.api) == Cloud::Vertex)
            route.key_command = {"gcloud", "auth", "print-access-token"};
    }
}

void read_headers(const RouteKeys& keys, Route& route) {
    const auto header_name = [](const Setting& entry) {
        if (entry.key().empty() ||
            lower_case(entry.key()).find_first_not_of(name_letters) != std::string::npos)
            entry.fail(in_quotes(entry.key()) + " is not the name of a header",
                       "Use letters, digits and hyphens");
        return entry.key();
    };
    for (const Setting& entry : keys["headers"].entries()) {
        const std::string value = with_region(entry.text(), entry, route);
        if (printable(value, value.size()) != value)
            entry.fail("a header holds a control character", "Keep it on one line");
        route.headers[header_name(entry)] = value;
    }
    for (const Setting& entry : keys["header_env"].entries())
        route.header_env[header_name(entry)] = variable_name(entry, route);
}

std::string bare_name(const Setting& entry) {
    return replace_all(lower_case(entry.key()), "_", "");
}

void require_no_secret_in(const Setting& body) {
    if (!body.is_map() && !body.is_list()) return;
    for (const Setting& entry : body.is_map() ? body.entries() : body.items()) {
        const std::string name = bare_name(entry);
        for (const char* ending : {"apikey", "accesskey", "secret", "password", "accesstoken", "authtoken",
                                   "sessiontoken", "authorization"}) {
            if (name.ends_with(ending))
                entry.fail("the body holds a key, which the run file would keep",
                           "Send it in a header, with key_env or header_env");
        }
        require_no_secret_in(entry);
    }
}

/// Reports, experiments and cost go by `sampling`, so nothing may override it unseen.
void require_no_sampling_in(const Setting& body) {
    const std::vector<std::string> sampling{"temperature", "topp",          "topk",      "seed",
                                            "stop",        "stopsequences", "maxtokens", "maxoutputtokens",
                                            "numpredict"};
    for (const Setting& entry : body.entries()) {
        const std::string name = bare_name(entry);
        if (!entry) continue;
        if (std::ranges::count(sampling, name) > 0)
            entry.fail(entry.key() + " does not belong in the body", "Set it under `sampling`");
        if ((name == "n" || name == "candidatecount") && entry.text() != "1")
            entry.fail("only one reply of each request is read", "Use more rollouts instead");
        if (name == "generationconfig" || name == "inferenceconfig" || name == "options")
            require_no_sampling_in(entry);
    }
}

void read_body_fields(const Setting& body, Route& route) {
    if (!body) return;
    const std::string text = dump(setting_as_json(body));
    require_no_secret_in(body);
    require_no_sampling_in(body);
    if (body["stream"])
        body["stream"].fail("stream does not belong in the body", "Set `stream: true` on the route");
    route.body = with_region(text, body, route);
}

void read_service(const RouteKeys& keys, Route& route) {
    const Setting body = keys["body"] ? keys["body"] : keys.route.require("body", R"({text: "{{text}}"})");
    require_no_secret_in(body);
    route.body = dump(setting_as_json(body));
    route.output = keys["output"].text_or("");
    try {
        static_cast<void>(Json::json_pointer(route.output));
    } catch (const Json::exception&) {
        keys["output"].fail("output is not a JSON Pointer", "Write it like /result/label");
    }
    for (const char* key : {"stream", "sampling", "price"}) {
        if (keys[key])
            keys[key].fail(std::string("http takes no ") + key, "Remove it; the body says all that is sent");
    }
}

void read_connection(const RouteKeys& keys, Route& route) {
    if (const Setting proxy = keys["proxy"]) {
        route.proxy = regional_text(proxy, route);
        if (route.proxy.find('@') != std::string::npos)
            proxy.fail("proxy holds a password, which the run file would keep",
                       "Put it in the variable https_proxy instead");
        if (proxy_host(route.proxy).empty())
            proxy.fail("proxy is not an address", "Write it like http://proxy.example.com:3128");
    }
    route.ca_file = keys["ca_file"].text_or("");
    if (const Setting value = keys["allow_http"]) route.allow_http = value.boolean();
}

Launch read_launch(const Setting& setting, const Api& api, const UrlParts& url, const Route& route) {
    if (!is_loopback(url.host))
        setting.fail("a launched server runs on this machine", "Give it a url on 127.0.0.1");
    const auto fill = [&](const std::string& text) {
        return replace_all(replace_all(text, "{port}", url.port.empty() ? "80" : url.port), "{model}",
                           route.model);
    };
    Launch launch{api.engine.command, {api.engine.env.begin(), api.engine.env.end()}};
    if (setting.is_map()) {
        setting.allow_only({"command", "args", "env", "health", "timeout"});
        if (setting["command"]) launch.command = words_of(setting["command"]);
        if (!launch.command.empty())
            std::ranges::copy(words_of(setting["args"]), std::back_inserter(launch.command));
        for (const Setting& entry : setting["env"].entries()) {
            if (!is_variable_name(entry.key()))
                entry.fail(in_quotes(entry.key()) + " is not the name of a variable",
                           "Use letters, digits and _");
            launch.env[entry.key()] = entry.text();
        }
        launch.health = setting["health"].text_or("");
        if (setting["health"] && !launch.health.starts_with('/'))
            setting["health"].fail("health is not a path", "Write it like /health");
        if (const Setting value = setting["timeout"]) launch.timeout_seconds = value.number(0.1, 86400);
    }
    if (launch.command.empty())
        setting.fail(
            "launch has no command",
            "Add `command: [program, argument, ...]`, or set `api` to vllm, sglang, llama-server or ollama");
    std::ranges::transform(launch.command, launch.command.begin(), fill);
    for (auto& [name, value] : launch.env) value = fill(value);
    return launch;
}

}  // namespace

const std::vector<std::string>& endpoint_keys() {
    static const std::vector<std::string> keys{
        "api",     "url",         "model",   "key_env",    "key_command", "aws_profile",
        "project", "api_version", "headers", "header_env", "body",        "proxy",
        "ca_file", "allow_http",  "launch",  "regions",    "output"};
    return keys;
}

void read_endpoint(const RouteKeys& keys, Route& route) {
    if (keys["api"]) route.api = keys["api"].one_of(api_names());
    const Api& api = api_named(route.api);
    for (const auto& [key, applies] :
         {std::pair{"project", cloud_of(route.api) == Cloud::Vertex},
          {"aws_profile", cloud_of(route.api) == Cloud::Aws},
          {"output", route.is_plain_http()},
          {"api_version", cloud_of(route.api) == Cloud::Azure || route.api == "anthropic"}}) {
        if (keys[key] && !applies)
            keys[key].fail(route.api + " takes no " + key, "Remove it, or change `api`");
    }
    if (!keys["model"] && !route.is_plain_http()) keys.route.require("model", "NAME");
    route.model = regional_text(keys["model"], route);
    route.api_version = printable(keys["api_version"].text_or(""));
    const UrlParts url = read_url(keys, api, route);
    read_key_source(keys, api, url, route);
    read_headers(keys, route);
    route.is_plain_http() ? read_service(keys, route) : read_body_fields(keys["body"], route);
    read_connection(keys, route);
    if (const Setting launch = keys["launch"]; launch && (launch.is_map() || launch.boolean()))
        route.launch = read_launch(launch, api, url, route);
}

}  // namespace isoprobe
