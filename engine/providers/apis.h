// The values of a route's `api`: a wire protocol, and what one service or engine adds to it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isoprobe {

enum class Wire { Chat, Responses, Completions, Messages, GenerateContent, Converse, OllamaChat };

struct Api {
    std::string name;
    Wire wire;
    std::string url;                 ///< the usual one, if there is one; it may hold {region}
    std::string key_env;             ///< the usual variable, taken only for the service's own hosts
    std::string key_header;          ///< empty for "Authorization: Bearer"
    std::vector<std::string> lacks;  ///< parameters that it has no field for

    /// For an engine: how to start it in its most repeatable mode, with {model} and {port} to fill in.
    std::vector<std::string> command;
    std::vector<std::pair<std::string, std::string>> env;
};

const std::vector<Api>& all_apis();
std::vector<std::string> api_names();
/// Throws InputError for a name from a later release.
const Api& api_named(std::string_view name);

/// Whether a key sent there can reach only one of the services above.
bool is_providers_host(const std::string& host);

}  // namespace isoprobe
