#pragma once

#include <string_view>

#include "engine/base/text.h"

namespace isoprobe {

/// Why a reply that did arrive is no whole answer. Such a reply passes no `not-` scorer, since what it lacks
/// proves nothing, and it verifies no determinism.
enum class Flaw { None, Empty, Refused, Filtered, Malformed, CutOff };

/// `scored` is the reply's text, or its tool calls if it has only those.
inline Flaw flaw_of(std::string_view scored, std::string_view finish_reason) {
    if (finish_reason == "refusal") return Flaw::Refused;
    if (finish_reason == "content_filter") return Flaw::Filtered;
    if (finish_reason == "malformed") return Flaw::Malformed;
    if (trim(scored).empty()) return Flaw::Empty;
    return finish_reason == "length" ? Flaw::CutOff : Flaw::None;
}

}  // namespace isoprobe
