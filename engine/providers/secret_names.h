// Values that someone wrote into a suite itself, and that may be keys: those in a route's query and headers,
// and in the variables and arguments of its commands. Each is a secret unless it is known to be harmless.
#pragma once

#include <functional>

#include "engine/providers/route.h"

namespace isoprobe {

/// What a key becomes wherever it would be written.
inline constexpr std::string_view hidden_secret = "[key]";

/// Such as "api-key", "Authorization" or "HF_TOKEN"; not "max_tokens".
bool names_a_secret(std::string_view name);
/// Whether it has the shape of a generated key, which a word, a model's name or a region has not.
bool looks_like_key(std::string_view text);
bool is_variable_name(std::string_view name);

struct WrittenSecret {
    std::string value;
    bool named_as_key;  ///< else it may be a key, or may choose a backend
};
std::vector<WrittenSecret> written_secrets(const Route& route);

/// The route as it is stored. A value under a key's name becomes "[key]", so that it may be rotated. Any
/// other becomes "[hidden:DIGEST]", so that a change of routing still shows. A second call changes nothing.
Route without_secrets(Route route);
/// Hides only what is a key by its name or its shape, since whoever allows a command must see what it does.
Route without_keys(Route route);

/// The same for the command of an app, a scorer or a judge, as it is stored and as it is shown.
std::vector<std::string> command_without_secrets(std::vector<std::string> command);
std::vector<std::string> command_without_keys(std::vector<std::string> command);

/// The environment variables that can stand in for the hidden values of a stored route.
std::vector<std::string> hidden_variables(const Route& route);
Route fill_hidden(Route route, const std::function<std::string(const std::string& variable)>& value_of);

}  // namespace isoprobe
