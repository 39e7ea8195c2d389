#include "engine/suite/route_settings.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/http.h"
#include "engine/base/text.h"
#include "engine/providers/catalog.h"
#include "engine/suite/endpoint_settings.h"
#include "engine/suite/sampling_settings.h"

namespace isoprobe {
namespace {

/// Routes are compared in pairs.
void require_few_routes(std::size_t routes, const Setting& where) {
    if (routes > 1000) where.fail("the suite has over 1,000 routes", "Split it");
}

std::string local_model(const Setting& value) {
    std::string name = value.text();
    const auto folder = std::filesystem::path(value.location().file).parent_path() / name;
    if (std::error_code unknown; std::filesystem::is_directory(folder, unknown))
        return std::filesystem::canonical(folder);
    if (name.starts_with('.') || name.starts_with('/') || name.starts_with('~')) {
        value.fail("there is no folder " + in_quotes(folder.string(), 200),
                   "Give a path from the suite's folder, or a Hugging Face id");
    }
    return name;
}

std::string local_flag_value(const Setting& value) {
    const std::string& key = value.key();
    if (key == "model") return local_model(value);
    if (key == "revision") return value.text();
    if (key == "kernels") return value.one_of({"invariant", "standard", "replay"});
    if (key == "arithmetic") return value.one_of({"fma", "ampere", "hopper"});
    if (key == "device") return value.one_of({"auto", "cpu", "cuda"});
    if (key == "weights") return value.one_of({"bf16", "int8"});
    if (key == "instructions")
        return value.one_of({"auto", "avx512-bf16", "avx512", "avx2", "neon", "portable"});
    if (key == "prefix_cache" || key == "prefix-cache") return value.boolean() ? "on" : "off";
    if (key != "drop_params") return std::to_string(value.whole_number(1, 1 << 24));
    std::vector<std::string> names;
    for (const Setting& name : value.items())
        names.push_back(name.one_of({"temperature", "seed", "top_p", "top_k"}));
    return join(names, ",");
}

void read_local(const Setting& setting, Route& route) {
    for (const std::string& key : endpoint_keys()) {
        if (setting[key])
            setting[key].fail("a local route takes no " + key, "Remove it; the model goes under `local`");
    }
    const Setting local = setting["local"];
    local.allow_only({"model", "revision", "kernels", "arithmetic", "device", "weights", "instructions",
                      "prefix_cache", "prefix-cache", "threads", "max_batch", "batch_tokens", "context",
                      "cache_tokens", "drop_params"});
    route.model = local.require("model", "HuggingFaceTB/SmolLM2-135M-Instruct").text();
    for (const Setting& flag : local.entries())
        route.local[replace_all(flag.key(), "_", "-")] = local_flag_value(flag);
}

Price read_price(const Setting& setting) {
    setting.allow_only({"input", "output", "cached_input", "cache_write"});
    Price price{setting.require("input", "0.4").number(0, 1e9),
                setting.require("output", "1.6").number(0, 1e9)};
    if (const Setting cached = setting["cached_input"]) price.cached_input = cached.number(0, 1e9);
    if (const Setting written = setting["cache_write"]) price.cache_write = written.number(0, 1e9);
    return price;
}

void allow_route_keys(const Setting& setting) {
    std::vector<std::string> known = endpoint_keys();
    known.insert(known.end(), {"name", "region", "concurrency", "timeout", "fallback", "share", "sampling",
                               "tools", "tool_choice", "response_format", "local", "stream",
                               "requests_per_minute", "tokens_per_minute", "price"});
    setting.allow_only(known);
}

Route read_named_route(const RouteKeys& keys, const std::string& name, const std::string& region) {
    if (name.empty() || name == "default" || printable(name, 64) != name) {
        keys["name"].fail("a route cannot be named " + in_quotes(name),
                          "Use up to 64 printable characters, other than \"default\"");
    }
    Route route{name, region};
    keys["local"].exists() ? read_local(keys.route, route) : read_endpoint(keys, route);
    if (const Setting value = keys["concurrency"])
        route.concurrency = static_cast<int>(value.whole_number(1, 4096));
    if (const Setting value = keys["timeout"]) route.timeout_seconds = value.number(0.01, 86400);
    if (const Setting value = keys["fallback"]) route.fallback = value.boolean();
    if (const Setting value = keys["share"]) route.share = value.number(0, 1);
    if (const Setting value = keys["stream"]) route.stream = value.boolean();
    if (const Setting value = keys["requests_per_minute"])
        route.requests_per_minute = value.number(0.01, 1e9);
    if (const Setting value = keys["tokens_per_minute"]) route.tokens_per_minute = value.number(1, 1e12);
    if (const Setting value = keys["price"]) route.price = read_price(value);
    route.sampling = read_parameters(keys.route);
    return route;
}

bool is_same_endpoint(const Route& a, const Route& b) {
    const auto reach = [](const Route& route) {
        return std::tie(route.url, route.model, route.body, route.headers, route.header_env, route.proxy,
                        route.key_env);
    };
    // An AWS signature names its region, and a gateway can go by that.
    return reach(a) == reach(b) &&
           !(cloud_of(a.api) == Cloud::Aws && a.key_env.empty() && a.key_command.empty());
}

/// One route for each entry of `regions`, which is a region, or a mapping with its own values.
std::vector<Route> read_regional_routes(const Setting& setting) {
    allow_route_keys(setting);
    if (setting["region"])
        setting["region"].fail("the route has both region and regions", "Keep one of the two");
    const std::string pattern = setting["name"].text_or("{region}");
    const std::vector<Setting> entries = setting.require("regions", "[us-east-1, eu-west-1]").items();
    require_few_routes(entries.size(), setting);
    std::vector<Route> routes;
    for (const Setting& entry : entries) {
        const bool has_values = entry.is_map();
        if (has_values)
            entry.allow_only({"region", "name", "url", "model", "key_env", "project", "aws_profile", "proxy",
                              "share", "fallback", "price", "concurrency"});
        const std::string region = (has_values ? entry.require("region", "NAME") : entry).text();
        const std::string name =
            replace_all(pattern.find("{region}") == std::string::npos ? pattern + "-{region}" : pattern,
                        "{region}", region);
        Route route =
            read_named_route({setting, entry}, has_values ? entry["name"].text_or(name) : name, region);
        if (route.share && !(has_values && entry["share"]))
            *route.share /= static_cast<double>(entries.size());
        // Else one server would be reported as several regions that agree.
        if (std::ranges::any_of(routes, [&](const Route& other) { return is_same_endpoint(route, other); }))
            entry.fail("the region " + in_quotes(region) + " would reach the same endpoint as another",
                       "Put {region} in url, or give each region its own: {region: NAME, url: URL}");
        routes.push_back(std::move(route));
    }
    return routes;
}

}  // namespace

Route read_route(const Setting& setting, const std::string& usual_name) {
    allow_route_keys(setting);
    if (setting["regions"].exists()) setting["regions"].fail("only one route can stand here", "Use `region`");
    const Setting name = usual_name.empty() ? setting.require("name", "us") : setting["name"];
    if (!usual_name.empty() && setting["api"].text_or("") == "http")
        setting["api"].fail("a judge must be a model", "Give it another `api`, or use a `command`");
    return read_named_route({setting}, name.text_or(usual_name), setting["region"].text_or(""));
}

std::vector<Route> read_routes(const Setting& list) {
    std::vector<Route> routes;
    for (const Setting& setting : list.items()) {
        for (Route& route :
             setting["regions"].exists() ? read_regional_routes(setting) : std::vector{read_route(setting)}) {
            if (std::ranges::count(routes, route.name, &Route::name) > 0)
                setting["name"].fail("two routes are named " + in_quotes(route.name), "Rename one");
            const auto shares_port = [&](const Route& other) {
                return other.launch && parse_url(other.url)->port == parse_url(route.url)->port;
            };
            if (route.launch && std::ranges::any_of(routes, shares_port))
                setting["launch"].fail("two routes launch a server on one port",
                                       "Give each a url with its own port, or let only one launch it");
            routes.push_back(std::move(route));
            require_few_routes(routes.size(), setting);
        }
    }
    double shares = 0;
    for (const Route& route : routes) shares += route.share.value_or(0);
    if (shares > 1 + 1e-9)
        list.fail("the routes' shares add up to more than 1", "Give each as a fraction of all traffic");
    if (std::ranges::all_of(routes, &Route::fallback))
        list.fail("every route is a fallback", "Remove `fallback` from the main one");
    return routes;
}

}  // namespace isoprobe
