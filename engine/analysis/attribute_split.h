#pragma once

#include <string>
#include <vector>

#include "engine/analysis/replies.h"

namespace isoprobe {

inline constexpr const char* prompt_tokens_attribute = "prompt-token count";

/// A recorded attribute whose value goes with the outputs of one route, more than chance allows.
struct AttributeSplit {
    std::string attribute;
    std::string evidence;
};

std::vector<AttributeSplit> find_attribute_splits(const Replies& replies, const RouteResult& route);

}  // namespace isoprobe
