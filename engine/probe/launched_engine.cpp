#include "engine/probe/launched_engine.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/probe/pacer.h"
#include "engine/providers/catalog.h"

namespace isoprobe {
namespace {

std::string origin_of(const std::string& url) {
    return url.substr(0, url.find_first_of("/?", url.find("//") + 2));
}

bool is_listening(const std::string& origin) {
    const CurlHandle curl("http" + origin.substr(origin.find(':')), {});
    curl_easy_setopt(curl.get(), CURLOPT_CONNECT_ONLY, 1L);
    return curl_easy_perform(curl.get()) == CURLE_OK;
}

/// They are tried in order. A plain `openai` route may be any of the engines.
std::vector<std::string> version_paths_of(const std::string& api) {
    std::vector<std::string> paths;
    for (const Api& each : all_apis()) {
        if (each.name == api || !api_named(api).is_engine())
            paths.insert(paths.end(), each.engine.version_paths.begin(), each.engine.version_paths.end());
    }
    return paths;
}

std::vector<std::string> health_paths_of(const Route& route) {
    if (!route.launch->health.empty()) return {route.launch->health};
    if (const std::string& usual = api_named(route.api).engine.health_path; !usual.empty()) return {usual};
    return {"/health", "/v1/models"};
}

}  // namespace

LaunchedEngine::LaunchedEngine(const Route& route, const Credential& credential, const std::string& folder)
    : route_(route),
      credential_(credential),
      health_paths_(health_paths_of(route)),
      version_paths_(version_paths_of(route.api)),
      deadline_(Clock::now() + as_duration(route.launch->timeout_seconds)) {
    if (is_listening(origin_of(route.url))) {
        throw InputError(
            fmt::format("route {} would launch a server at {}, but something listens there already. Stop "
                        "that, change the port in url, or remove `launch`.",
                        route.name, origin_of(route.url)));
    }
    process_ = start_server(route.launch->command, folder, route.launch->env);
    status = fmt::format("waiting for {} to start", printable(route.launch->command[0]));
}

LaunchedEngine::~LaunchedEngine() {
    process_->ask_to_end();
}

std::string LaunchedEngine::last_lines() const {
    constexpr std::size_t most_bytes = 500;
    std::string_view said = trim(process_->error_text());
    // From a word's start: the end of a key, without its start, would not be known for one.
    if (said.size() > most_bytes)
        said.remove_prefix(std::min(said.size(), said.find_first_of(white_space, said.size() - most_bytes)));
    const std::string end = replace_all(trim(said), "\n", " ");
    return end.empty() ? "" : ": " + printable(end, 600);
}

void LaunchedEngine::get(const std::string& path, const std::function<void(const HttpResponse&)>& then) {
    HttpRequest request{origin_of(route_.url) + path};
    authorise(request, route_, credential_, now_microseconds());
    asking_ = true;
    transport_.send(std::move(request), {.timeout_seconds = 30}, [this, then](const Exchange& exchange) {
        asking_ = false;
        then(exchange.response);
    });
}

void LaunchedEngine::check_health() {
    get(health_paths_.front(), [this](const HttpResponse& response) {
        healthy_ = response.status == 200;
        if (response.status == 404 && health_paths_.size() > 1) health_paths_.erase(health_paths_.begin());
        next_check_ = Clock::now() + std::chrono::milliseconds(100);
    });
}

void LaunchedEngine::ask_version() {
    if (version_paths_.empty()) {
        health = dump(Json{{"version", version.empty() ? Json() : Json(version)}});
        url = route_.url;
        return;
    }
    // Only the version is kept: the rest of such a reply can hold the server's key.
    get(version_paths_.front(), [this](const HttpResponse& response) {
        const Json body = try_parse_json(response.status == 200 ? response.body : "").value_or(Json());
        version = printable(string_member(body, body.contains("build_info") ? "build_info" : "version"));
        version_paths_.erase(version_paths_.begin(),
                             version.empty() ? version_paths_.begin() + 1 : version_paths_.end());
    });
}

void LaunchedEngine::poll() {
    const std::optional<ChildProcess::Exit> exit = process_->poll();
    if (exit) failure = fmt::format("its server {}{}", describe(*exit), last_lines());
    if (!url.empty()) return;
    if (exit || Clock::now() > deadline_) {
        throw InputError(fmt::format(
            "route {} did not start: {}. {}.", route_.name,
            exit ? failure
                 : fmt::format("its server was not healthy at {} within {} s{}", health_paths_.front(),
                               route_.launch->timeout_seconds, last_lines()),
            exit ? "Check that it is installed, and its launch command"
                 : "Check the port in url, or raise launch's timeout"));
    }
    transport_.poll(std::chrono::milliseconds(0));
    if (asking_) return;
    if (healthy_) {
        ask_version();
    } else if (Clock::now() >= next_check_) {
        check_health();
    }
}

}  // namespace isoprobe
