#include "engine/analysis/causes/serving_stack.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/providers/catalog.h"

namespace isoprobe {
namespace {

bool is_hosted(const Route& route) {
    if (route.launch) return false;
    // A service's own `api` leads to that service, through whatever proxy.
    const Api* api = find_api(route.api);
    return (api != nullptr && !api->is_generic && !api->is_engine()) ||
           is_hosted_service(parse_url(route.url).value_or(UrlParts{}).host);
}

/// llama-server's is "b", its build, "-" and its commit.
bool is_llama_fingerprint(const std::string& value) {
    const std::size_t dash = value.find_first_not_of("0123456789", 1);
    return value.starts_with('b') && dash > 1 && dash != std::string::npos && value[dash] == '-';
}

bool erase_words(std::vector<std::string>& command, const std::vector<std::string>& words) {
    const auto found = std::search(command.begin(), command.end(), words.begin(), words.end());
    if (found == command.end()) return false;
    command.erase(found, found + std::ssize(words));
    return true;
}

/// Takes the switch out of the route, and says whether it was there.
bool remove_switch(Route& route, CauseKind cause) {
    const bool load = cause == CauseKind::BatchLoad;
    if (!route.local.empty()) {
        const std::string flag = load ? "kernels" : "prefix-cache";
        const std::string value = header(route.local, flag);
        route.local.erase(flag);
        return load ? value != "standard" : value == "off";
    }
    if (!route.launch) return false;
    using Words = std::vector<std::vector<std::string>>;
    bool found = false;
    for (const std::vector<std::string>& words :
         load ? Words{{"--enable-deterministic-inference"}, {"--parallel", "1"}, {"-np", "1"}}
              : Words{{"--no-enable-prefix-caching"}, {"--disable-radix-cache"}, {"--no-cache-prompt"}})
        found = erase_words(route.launch->command, words) || found;
    for (const char* variable : {"VLLM_BATCH_INVARIANT", "OLLAMA_NUM_PARALLEL"}) {
        if (!load) break;
        found = found || header(route.launch->env, variable) == "1";
        route.launch->env.erase(variable);
    }
    return found;
}

/// The route without its switch, and without what only tells it from its twin.
Route anonymous(Route route, CauseKind cause) {
    remove_switch(route, cause);
    route.name = route.region = route.url = "";
    route.fallback = false;
    route.share.reset();
    if (route.launch) {
        std::vector<std::string>& command = route.launch->command;
        const auto port = std::ranges::find(command, "--port");
        command.erase(port, std::ranges::next(port, 2, command.end()));
        std::erase_if(command, [](const std::string& word) { return word.starts_with("--port="); });
        for (const char* variable : {"CUDA_VISIBLE_DEVICES", "OLLAMA_HOST"})
            route.launch->env.erase(variable);
    }
    return route;
}

std::optional<double> median_seconds(const Replies& replies, int route) {
    std::vector<std::int64_t> times;
    for (const Outcome& outcome : replies.run().grids[replies.eval_index()][route].cells) {
        if (outcome.ok() && outcome.duration_us > 0) times.push_back(outcome.duration_us);
    }
    if (times.size() < 10) return std::nullopt;
    std::ranges::nth_element(times, times.begin() + std::ssize(times) / 2);
    return static_cast<double>(times[times.size() / 2]) / 1e6;
}

}  // namespace

Stack stack_of(const Route& route, const RouteResult& measured) {
    if (!route.local.empty()) return Stack::Runner;
    if (is_hosted(route)) return Stack::Hosted;
    std::string clues = route.api + " " + (route.launch ? join(route.launch->command, " ") : "");
    if (const auto fingerprints = measured.served.find("fingerprint");
        fingerprints != measured.served.end()) {
        const std::string& value = fingerprints->second.begin()->first;
        clues += " " + value + (is_llama_fingerprint(value) ? " llama-server" : "");
    }
    constexpr std::pair<const char*, Stack> marks[] = {{"vllm", Stack::Vllm},
                                                       {"sglang", Stack::Sglang},
                                                       {"ollama", Stack::Ollama},
                                                       {"llama-server", Stack::LlamaServer},
                                                       {" isoprobe-", Stack::Runner}};
    for (const auto& [mark, stack] : marks) {
        if (clues.find(mark) != std::string::npos) return stack;
    }
    return Stack::Unknown;
}

std::string switch_for(Stack stack, CauseKind cause) {
    constexpr std::array<std::array<const char*, 2>, 7> switches{{
        {"Use the invariant kernels: `kernels: invariant` in the route, or `isoprobe-serve --kernels "
         "invariant`.",
         "Use `--kernels invariant`, whose bits do not depend on the cache, or `--prefix-cache off`."},
        {"Start vLLM with `VLLM_BATCH_INVARIANT=1`; it needs compute capability 8.0 or later.",
         "Start vLLM with `--no-enable-prefix-caching`."},
        {"Start SGLang with `--enable-deterministic-inference`.",
         "Start SGLang with `--disable-radix-cache`."},
        {"Start llama-server with `--parallel 1`, so that requests queue and share no batch.",
         "Start llama-server with `--no-cache-prompt`, or send `\"cache_prompt\": false` in each request."},
        {"Start Ollama with `OLLAMA_NUM_PARALLEL=1`, so that requests queue and share no batch.",
         "Ollama has no switch for its prompt cache. Serve the same GGUF with `llama-server "
         "--no-cache-prompt`."},
        {"", ""},
        {"If you host it, use `VLLM_BATCH_INVARIANT=1` (vLLM), `--enable-deterministic-inference` (SGLang) "
         "or `--parallel 1` (llama-server).",
         "If you host it, use `--no-enable-prefix-caching` (vLLM), `--disable-radix-cache` (SGLang) or "
         "`--no-cache-prompt` (llama-server)."},
    }};
    return switches.at(static_cast<std::size_t>(stack))[cause == CauseKind::BatchLoad ? 0 : 1];
}

bool has_switch(const Route& route, CauseKind cause) {
    Route copy = route;
    return remove_switch(copy, cause);
}

std::string measured_cost(const Replies& replies, const EvalResult& result, int route, CauseKind cause) {
    const std::vector<Route>& routes = replies.suite().routes;
    const std::optional<double> without = median_seconds(replies, route);
    for (const RouteResult& other : result.routes) {
        const Route& twin = routes[other.route];
        if (!has_switch(twin, cause) || anonymous(twin, cause) != anonymous(routes[route], cause)) continue;
        const std::optional<double> with = median_seconds(replies, other.route);
        if (!with || !without) continue;
        return fmt::format(
            " {} is the same server with that switch: its median reply took {:.3g} s against {:.3g} s "
            "({:.2f}×), side by side in this run.",
            twin.name, *with, *without, *with / *without);
    }
    return "";
}

}  // namespace isoprobe
