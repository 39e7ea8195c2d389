#include "engine/suite/route_settings.h"

#include <filesystem>

#include "engine/base/http.h"
#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

Json sampling_value(const Setting& value) {
    using Limits = std::numeric_limits<long long>;
    const std::string& key = value.key();
    if (!value) return nullptr;
    if (key == "temperature") return value.number(0, 100);
    if (key == "top_p") return value.number(0, 1);
    if (key == "top_k") return value.whole_number(-1, 1 << 30);
    if (key == "seed") return value.whole_number(Limits::min(), Limits::max());
    if (key == "max_tokens") return value.whole_number(1, 1 << 30);
    if (key == "logprobs") {
        if (parse_number(value.text())) return value.whole_number(0, 20);
        return value.boolean() ? Json(2) : Json();  // the runner-up tells a near-tie from a real change
    }
    Json stops = Json::array();
    for (const Setting& stop : value.items()) stops.push_back(stop.text());
    return stops;
}

std::string local_model(const Setting& value) {
    std::string name = value.text();
    const auto folder = std::filesystem::path(value.location().file).parent_path() / name;
    if (std::filesystem::is_directory(folder)) return std::filesystem::canonical(folder);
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
    if (key == "instructions") return value.one_of({"auto", "avx512", "avx2", "portable"});
    if (key == "prefix_cache" || key == "prefix-cache") return value.boolean() ? "on" : "off";
    if (key != "drop_params") return std::to_string(value.whole_number(1, 1 << 24));
    std::vector<std::string> names;
    for (const Setting& name : value.items())
        names.push_back(name.one_of({"temperature", "seed", "top_p", "top_k"}));
    return join(names, ",");
}

void read_local(const Setting& setting, Route& route) {
    for (const char* key : {"api", "url", "model", "key_env"}) {
        if (setting[key])
            setting[key].fail(std::string("a local route takes no ") + key,
                              "Remove it; the model goes under `local`");
    }
    const Setting local = setting["local"];
    local.allow_only({"model", "revision", "kernels", "arithmetic", "device", "weights", "instructions",
                      "prefix_cache", "prefix-cache", "threads", "max_batch", "batch_tokens", "context",
                      "cache_tokens", "drop_params"});
    route.model = local.require("model", "HuggingFaceTB/SmolLM2-135M-Instruct").text();
    for (const Setting& flag : local.entries())
        route.local[replace_all(flag.key(), "_", "-")] = local_flag_value(flag);
}

void read_remote(const Setting& setting, Route& route) {
    if (setting["api"]) route.api = setting["api"].one_of({"openai"});
    route.model = setting.require("model", "NAME").text();
    const Setting url = setting.require("url", "https://api.openai.com/v1");
    route.url = url.text();
    const auto parts = parse_url(route.url);
    if (!parts)
        url.fail("url is not an http:// or https:// address", "Write it like http://127.0.0.1:8000/v1");
    if (parts->has_credentials)
        url.fail("url holds a password, which the run file would keep", "Pass a key with key_env");
    const Setting key = setting["key_env"];
    route.key_env = key.text_or("");
    // The value is not echoed: it may be the key itself.
    if (lower_case(route.key_env).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") !=
        std::string::npos) {
        key.fail("key_env is not the name of an environment variable",
                 "Export the key, and give only the variable's name here");
    }
}

}  // namespace

Route read_route(const Setting& setting, const std::string& usual_name) {
    setting.allow_only({"name", "region", "api", "url", "model", "key_env", "concurrency", "timeout",
                        "fallback", "share", "sampling", "local"});
    Route route;
    route.name =
        usual_name.empty() ? setting.require("name", "us").text() : setting["name"].text_or(usual_name);
    if (route.name.empty() || route.name == "default" || printable(route.name, 64) != route.name) {
        setting["name"].fail("a route cannot be named " + in_quotes(route.name),
                             "Use up to 64 printable characters, other than \"default\"");
    }
    route.region = setting["region"].text_or("");
    setting["local"].exists() ? read_local(setting, route) : read_remote(setting, route);
    if (const Setting value = setting["concurrency"])
        route.concurrency = static_cast<int>(value.whole_number(1, 4096));
    if (const Setting value = setting["timeout"]) route.timeout_seconds = value.number(0.01, 86400);
    if (const Setting value = setting["fallback"]) route.fallback = value.boolean();
    if (const Setting value = setting["share"]) route.share = value.number(0, 1);
    route.sampling = read_sampling(setting["sampling"]);
    return route;
}

Sampling read_sampling(const Setting& setting) {
    setting.allow_only({"temperature", "top_p", "top_k", "seed", "max_tokens", "stop", "logprobs"});
    Sampling sampling;
    for (const Setting& value : setting.entries()) sampling.values[value.key()] = dump(sampling_value(value));
    return sampling;
}

std::vector<Route> read_routes(const Setting& list) {
    std::vector<Route> routes;
    for (const Setting& setting : list.items()) {
        routes.push_back(read_route(setting));
        if (std::ranges::count(routes, routes.back().name, &Route::name) > 1) {
            setting["name"].fail("two routes are named " + in_quotes(routes.back().name), "Rename one");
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
