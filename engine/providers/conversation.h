// Messages with tool calls and results, in any vendor's form.
#pragma once

#include <string>
#include <vector>

#include "engine/base/json_fwd.h"
#include "engine/base/message.h"

namespace isoprobe {

struct Conversation {
    std::vector<Message> messages;
    /// The type of a part that is not text, a tool call or its result, such as an image. Its JSON stands in
    /// the message's text, so that it still tells two conversations apart.
    std::string other_part;
};

/// Takes a list in the form of Chat Completions, Responses, Anthropic, Bedrock, Gemini, OpenTelemetry or
/// Inspect, or one text from the user. `system` comes first. The model's reasoning is left out, and calls
/// without ids are given some.
Conversation read_conversation(const Json& system, const Json& messages);

/// Whether each entry is a message, or an item of Responses.
bool is_conversation(const Json& list);

/// Gives each call the id of its position, since providers draw them at random.
std::vector<Message> with_numbered_calls(std::vector<Message> messages);

/// In the form of Chat Completions.
OrderedJson chat_messages(const std::vector<Message>& messages);

/// The name of the tool that this result came from.
std::string tool_answered_by(const Message& result, const std::vector<Message>& messages);

}  // namespace isoprobe
