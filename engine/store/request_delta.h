// Each request of an episode repeats the conversation so far, so it is stored as its difference from an
// earlier one. Without a base, the one part is all of it.
//
//     {"base": CALL, "parts": [[OFFSET, LENGTH], "new text", ...]}
#pragma once

#include <string>
#include <string_view>

namespace isoprobe {

/// Both texts are UTF-8.
std::string encode_delta(std::string_view request, std::string_view base, int base_call);
/// Throws std::exception if the delta is not valid.
std::string apply_delta(std::string_view delta, std::string_view base);
/// Negative if it has none.
int base_of_delta(std::string_view delta);

/// A larger request is refused, and a delta that claims to make one is not valid.
inline constexpr std::size_t most_request_bytes = 32U << 20U;

}  // namespace isoprobe
