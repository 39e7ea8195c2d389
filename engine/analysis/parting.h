#pragma once

#include <array>
#include <string>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// Where two variants first differ.
struct Parting {
    bool by_token = false;   ///< tokens are known only where the route gave logprobs; else words stand in
    int index = 0;           ///< of that token or word, from 0
    std::size_t offset = 0;  ///< in bytes of `compared`, at the start of a character
    std::array<std::string, 2> pieces;  ///< what each has there; empty where it has ended
    Figure margin;  ///< how far apart the two tokens' logprobs were, in a reply that lists both
};

Parting first_parting(const Variant& first, const Variant& second);

}  // namespace isoprobe
