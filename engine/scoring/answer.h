// From a reply's text to what is compared and scored.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/base/json_fwd.h"
#include "engine/base/regex.h"

namespace isoprobe {

/// What `extract` and the scorer see of a reply: its text, or its tool calls if it has only those.
const std::string& scored_text(const std::string& text, const std::string& tool_calls);

/// The text as JSON, a code fence removed.
std::optional<Json> parse_unfenced(std::string_view text);
/// What a valid JSON Pointer names; null if it is not there.
const Json* find_pointer(const Json& value, const std::string& pointer);

/// One spelling for all texts that are equal as JSON, a code fence removed. Nothing for other text.
std::optional<std::string> canonical_json(std::string_view text);
/// The same for a reply's tool calls, whose arguments are JSON inside a string.
std::string canonical_tool_calls(const std::string& calls);
/// The same with a line for each call, such as `refund({"order":17})`, so that the calls of many replies
/// join.
std::string actions_in(const std::string& calls);

class AnswerExtractor {
public:
    /// `rule` is a JSON Pointer if it begins with "/", and else a regular expression whose last match
    /// gives its group 1. With no rule the answer is the whole text. Throws std::invalid_argument.
    explicit AnswerExtractor(const std::string& rule);

    /// The answer without outer white space, or nothing if the rule does not match.
    std::optional<std::string> operator()(std::string_view text) const;

private:
    std::string pointer_;
    std::optional<Regex> pattern_;
};

}  // namespace isoprobe
