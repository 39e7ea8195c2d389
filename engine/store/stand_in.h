#pragma once

#include "engine/base/text.h"
#include "engine/store/run.h"

namespace isoprobe {

/// What is shown in place of a redacted text, from its hash in hex.
inline std::string stand_in_for(std::string_view hash) {
    return "[redacted " + printable(hash.substr(0, redacted_hash_digits)) + "]";
}

}  // namespace isoprobe
