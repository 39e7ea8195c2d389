#pragma once

#include <algorithm>

#include "engine/base/digest.h"
#include "engine/base/text.h"
#include "engine/store/run.h"

namespace isoprobe {

/// What is shown in place of a redacted text, from its hash in hex.
inline std::string placeholder_for(std::string_view hash) {
    return "[redacted " + printable(hash.substr(0, redacted_hash_digits)) + "]";
}

inline std::string short_hash(std::string_view text) {
    return sha256_hex(text).substr(0, redacted_hash_digits);
}

/// Whether it may stand in a redacted report: one short word of ASCII.
inline bool is_plain_id(std::string_view name) {
    return name.size() <= 64 &&
           std::ranges::all_of(name, [](unsigned char byte) { return byte > ' ' && byte < 0x7f; });
}

/// A case's name in a redacted copy, since an import may name its cases by their prompts. A name that is
/// redacted already stays as it is.
inline std::string redacted_name(std::string_view name) {
    const bool is_placeholder =
        name.size() == placeholder_for(std::string(redacted_hash_digits, '0')).size() &&
        name.starts_with("[redacted ");
    return is_plain_id(name) || is_placeholder ? std::string(name) : placeholder_for(short_hash(name));
}

}  // namespace isoprobe
