#pragma once

#include <string>
#include <vector>

#include "engine/providers/catalog.h"

namespace isoprobe {

/// For one of `starter_names`.
const Suggestion& suggestion_for(const std::string& api);

/// What is empty takes the provider's usual value.
struct StarterChoice {
    std::string api = "local";
    std::string model;
    std::string url;
    std::string project;
    std::vector<std::string> regions;
};

/// "local" and every `api` but "http".
std::vector<std::string> starter_names();

/// Writes a small suite at `path`, and its dataset beside it. Returns what the user must do before it can
/// run, as sentences. Throws InputError, leaving nothing behind, for a choice that lacks something or a file
/// that exists.
std::vector<std::string> write_starter(const std::string& path, const StarterChoice& choice);

}  // namespace isoprobe
