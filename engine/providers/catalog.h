// The values of a route's `api`: a wire protocol, and what one service or engine adds to it. A service that
// speaks a known protocol takes one row in catalog.cpp, and nothing else.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isoprobe {

enum class Wire { Chat, Responses, Completions, Messages, GenerateContent, Converse, OllamaChat, PlainJson };

/// A cloud has its own way to address and to sign a request.
enum class Cloud { None, Azure, Vertex, Aws };

/// What `isoprobe init` and the dashboard's form begin with.
struct Suggestion {
    std::string model;  ///< takes a temperature and has no shutdown date; empty if only the user can know
    std::vector<std::string> regions;
    std::string needs;  ///< what the user must do first, as a sentence
};

/// How to start an engine in its most repeatable mode.
struct EngineLaunch {
    std::vector<std::string> command;  ///< with {model} and {port} to fill in
    std::vector<std::pair<std::string, std::string>> env;
    std::vector<std::string> version_paths;  ///< tried in order
    std::string health_path;                 ///< empty for /health, and else /v1/models
};

struct Api {
    std::string name;
    Wire wire;
    Cloud cloud = Cloud::None;
    std::string url;                 ///< the usual one, if there is one; it may hold {region}
    std::string hosts;               ///< a pattern for the hosts that only this service can have
    std::string key_env;             ///< the usual variable, taken only for those hosts
    std::string key_header;          ///< empty for "Authorization: Bearer"
    std::vector<std::string> lacks;  ///< parameters that it has no field for
    bool is_generic = false;         ///< any server may speak it, so it does not say who serves
    bool wants_max_completion_tokens = false;
    bool takes_stream_options = true;
    std::vector<std::pair<std::string, std::string>> headers;  ///< sent with every request
    Suggestion suggestion;
    EngineLaunch engine;

    bool is_engine() const { return !engine.command.empty(); }
};

const std::vector<Api>& all_apis();
std::vector<std::string> api_names();
/// Null for an import's route, and for a name from a later release.
const Api* find_api(std::string_view name);
/// Throws InputError for those.
const Api& api_named(std::string_view name);
Cloud cloud_of(std::string_view api);

/// Whether the model ignores or refuses a temperature, so that no request can make it greedy.
bool ignores_temperature(std::string_view model);

/// Whether a key sent there can reach only one of the services above.
bool is_providers_host(const std::string& host);
/// Also true for the well-known services that are reached as `openai`.
bool is_hosted_service(const std::string& host);

}  // namespace isoprobe
