#pragma once

#include <string_view>

#include "engine/base/text.h"

namespace isoprobe {

/// Why a reply that did arrive is no whole answer. Such a reply passes no `not-` scorer, since what it lacks
/// proves nothing, and it verifies no determinism.
enum class Flaw { None, Empty, Refused, Filtered, Malformed, CutOff, AppFailed };

/// The finish reasons of an episode whose program gave no answer.
namespace app_failure {
inline constexpr const char* crash = "app-crash";
inline constexpr const char* timeout = "app-timeout";
inline constexpr const char* max_turns = "app-max-turns";
}  // namespace app_failure

/// What happened, which is the first line of such an episode's error, and the last line of the app's stderr.
inline std::string app_failure_in_words(std::string_view error) {
    const std::size_t first_end = error.find('\n');
    if (first_end == std::string_view::npos) return printable(error);
    return printable(error.substr(0, first_end)) + ": " + printable(trim(error.substr(error.rfind('\n'))));
}

/// `scored` is the reply's text, or its tool calls if it has only those.
inline Flaw flaw_of(std::string_view scored, std::string_view finish_reason) {
    if (finish_reason.starts_with("app-")) return Flaw::AppFailed;
    if (finish_reason == "refusal") return Flaw::Refused;
    if (finish_reason == "content_filter") return Flaw::Filtered;
    if (finish_reason == "malformed") return Flaw::Malformed;
    if (trim(scored).empty()) return Flaw::Empty;
    return finish_reason == "length" ? Flaw::CutOff : Flaw::None;
}

}  // namespace isoprobe
