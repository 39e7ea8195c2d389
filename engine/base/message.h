#pragma once

#include <string>
#include <vector>

namespace isoprobe {

struct ToolCall {
    std::string id;
    std::string name;
    std::string arguments;  ///< JSON, as the model wrote it

    bool operator==(const ToolCall&) const = default;
};

/// One message of a chat. The result of a tool has the role "tool".
struct Message {
    std::string role;
    std::string content;
    std::vector<ToolCall> tool_calls;
    std::string tool_call_id;  ///< of the call that a result answers
    bool is_error = false;     ///< a result says that its tool failed

    bool operator==(const Message&) const = default;
};

}  // namespace isoprobe
