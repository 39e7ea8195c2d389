#include "engine/runner/text/chat_turns.h"

#include <algorithm>

#include "engine/base/text.h"

namespace isoprobe::runner {
namespace {

bool is_python_space(std::string_view character) {
    constexpr std::string_view spaces =
        " \t\n\v\f\r\x1c\x1d\x1e\x1f\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008"
        "\u2009\u200a\u2028\u2029\u202f\u205f\u3000";
    return spaces.find(character) != std::string_view::npos;
}

/// What follows the last `marker`, or the whole text, less the newlines that it begins with.
std::string_view after_last(std::string_view text, std::string_view marker) {
    if (const std::size_t at = text.rfind(marker); at != std::string_view::npos)
        text.remove_prefix(at + marker.size());
    return text.substr(std::min(text.size(), text.find_first_not_of('\n')));
}

bool is_question(const Message& message) {
    return message.role == "user" &&
           !(message.content.starts_with("<tool_response>") && message.content.ends_with("</tool_response>"));
}

}  // namespace

std::string jinja_trim(std::string_view text) {
    std::size_t first_kept = text.size();
    std::size_t end_kept = 0;
    for (std::size_t end = text.size(), start = 0; end > 0; end = start) {
        start = character_start(text, end - 1);
        if (is_python_space(text.substr(start, end - start))) continue;
        first_kept = start;
        end_kept = std::max(end_kept, end);
    }
    return first_kept < end_kept ? std::string(text.substr(first_kept, end_kept - first_kept)) : "";
}

void rewrite_reasoning(std::vector<Message>& messages) {
    const auto question = std::find_if(messages.rbegin(), messages.rend(), is_question);
    for (auto turn = messages.rbegin(); turn != messages.rend(); ++turn) {
        if (turn->role != "assistant") continue;
        const std::string text = turn->content;
        const std::string answer(after_last(text, "</think>"));
        std::string_view reasoning;
        if (const std::size_t end = text.find("</think>"); end != std::string::npos) {
            reasoning = after_last(std::string_view(text).substr(0, end), "<think>");
            reasoning = reasoning.substr(0, reasoning.find_last_not_of('\n') + 1);
            turn->content = answer;
        }
        const bool is_current = question != messages.rend() && turn < question;
        if (is_current && (turn == messages.rbegin() || !reasoning.empty()))
            turn->content = "<think>\n" + std::string(reasoning) + "\n</think>\n\n" + answer;
    }
}

}  // namespace isoprobe::runner
