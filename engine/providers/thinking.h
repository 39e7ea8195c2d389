// A server with no reasoning parser leaves a model's thinking in the content, before the answer.
#pragma once

#include <string>

namespace isoprobe {

/// Takes the thinking out of `text`, and returns it. Thinking is a block such as <think>...</think> that
/// starts a line, also one that is never closed. It is also all that precedes a lone closing tag, since many
/// chat templates put the opening tag in the prompt.
std::string take_thinking(std::string& text);

inline std::string without_thinking(std::string text) {
    take_thinking(text);
    return text;
}

}  // namespace isoprobe
