#include "engine/providers/conversation.h"

#include <algorithm>
#include <deque>
#include <map>

#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

const Json& first_member(const Json& object, std::initializer_list<const char*> keys) {
    static const Json null;
    for (const char* key : keys) {
        if (const Json& value = member(object, key); !value.is_null()) return value;
    }
    return null;
}

std::string text_or_nothing(const Json& value) {
    return value.is_null() ? "" : as_text(value);
}

ToolCall read_call(const Json& call) {
    const Json& wrapped = first_member(call, {"function", "custom"});
    const Json& inner = wrapped.is_object() ? wrapped : call;
    const Json& arguments = first_member(inner, {"arguments", "input", "args", "action", "operation"});
    return {text_or_nothing(first_member(call, {"call_id", "toolUseId", "id"})),
            text_or_nothing(first_member(inner, {"name", "function", "type"})),
            arguments.is_null() ? "{}" : as_text(arguments)};
}

class ConversationReader {
public:
    void add_instructions(const Json& content) {
        Message message{"system"};
        add_content(content, message);
        if (!message.content.empty()) read_.messages.push_back(std::move(message));
    }

    void add_item(const Json& item) {
        const std::string type = string_member(item, "type"), role = string_member(item, "role");
        if (role == "tool" || role == "function" || type.ends_with("_call_output")) {
            if (!member(item, "parts").is_array()) return add_result(item);
        }
        if (!role.empty()) return add_message(item, role == "model" ? "assistant" : role);
        if (type.ends_with("_call")) {
            if (read_.messages.empty() || read_.messages.back().role != "assistant")
                read_.messages.push_back({"assistant"});
            return add_call(item, read_.messages.back());
        }
        if (type == "reasoning") return;
        // An item that the provider keeps is known only by its random id.
        if (type == "item_reference") return void(read_.other_part = type);
        add_message({{"content", Json::array({item})}}, "user");
    }

    Conversation take() { return std::move(read_); }

private:
    void add_message(const Json& item, const std::string& role) {
        Message message{role};
        const std::size_t before = read_.messages.size();
        add_content(first_member(item, {"content", "parts", "refusal"}), message);
        for (const Json& call : member(item, "tool_calls")) add_call(call, message);
        if (member(item, "function_call").is_object()) add_call(item["function_call"], message);
        const bool held_only_results = read_.messages.size() > before && message.content.empty();
        if (!held_only_results) read_.messages.push_back(std::move(message));
    }

    void add_content(const Json& content, Message& message) {
        if (content.is_array()) {
            for (const Json& part : content) add_part(part, message);
        } else if (!content.is_null()) {
            add_part(content, message);
        }
    }

    void add_part(const Json& part, Message& message) {
        const std::string type = string_member(part, "type");
        const Json& text = type == "text" ? first_member(part, {"text", "content"})
                                          : first_member(part, {"text", "refusal"});
        if (type.ends_with("thinking") || type == "reasoning" || part.contains("reasoningContent") ||
            member(part, "thought") == true)
            return;
        if (part.is_string() || text.is_string()) {
            message.content += as_text(part.is_string() ? part : text);
        } else if (const Json& call = first_member(part, {"toolUse", "functionCall"});
                   call.is_object() || type == "tool_use" || type == "tool_call") {
            add_call(call.is_object() ? call : part, message);
        } else if (const Json& result = first_member(part, {"toolResult", "functionResponse"});
                   result.is_object() || type == "tool_result" || type == "tool_call_response") {
            add_result(result.is_object() ? result : part);
        } else {
            if (type.ends_with("_tool_use")) add_call(part, message);
            add_other_part(part, type, message);
        }
    }

    void add_other_part(const Json& part, const std::string& type, Message& message) {
        const bool is_data = message.role == "tool" && type.empty();
        if (!is_data) read_.other_part = type.empty() ? "unknown" : type;
        // What the provider's own tools did comes back with random ids.
        if (message.role != "assistant") message.content += dump(part);
    }

    void add_call(const Json& call, Message& message) {
        ToolCall& added = message.tool_calls.emplace_back(read_call(call));
        if (added.id.empty()) added.id = "call_" + std::to_string(++calls_without_id_);
        unanswered_.push_back(added.id);
    }

    void add_result(const Json& result) {
        Message message{
            .role = "tool",
            .tool_call_id = text_or_nothing(
                first_member(result, {"tool_call_id", "tool_use_id", "call_id", "toolUseId", "id"})),
            .is_error = member(result, "is_error") == true || member(result, "status") == "error"};
        if (message.tool_call_id.empty() && !unanswered_.empty()) message.tool_call_id = unanswered_.front();
        if (const auto call = std::ranges::find(unanswered_, message.tool_call_id); call != unanswered_.end())
            unanswered_.erase(call);
        const Json& content = first_member(result, {"content", "output", "response", "result"});
        const bool has_parts = content.is_array() && std::ranges::all_of(content, &Json::is_object);
        has_parts ? add_content(content, message) : void(message.content = text_or_nothing(content));
        read_.messages.push_back(std::move(message));
    }

    Conversation read_;
    std::deque<std::string> unanswered_;
    int calls_without_id_ = 0;
};

}  // namespace

Conversation read_conversation(const Json& system, const Json& messages) {
    ConversationReader reader;
    reader.add_instructions(system);
    if (is_conversation(messages)) {
        for (const Json& item : messages) reader.add_item(item);
    } else if (!messages.is_null()) {
        reader.add_item({{"role", "user"}, {"content", messages}});
    }
    return reader.take();
}

bool is_conversation(const Json& list) {
    return list.is_array() && std::ranges::all_of(list, [](const Json& item) {
               const std::string type = string_member(item, "type");
               return member(item, "role").is_string() || type.find("_call") != std::string::npos ||
                      type == "reasoning" || type == "item_reference" || type.starts_with("mcp_");
           });
}

std::vector<Message> with_numbered_calls(std::vector<Message> messages) {
    std::map<std::string, std::string> numbered;
    int calls = 0;
    for (Message& message : messages) {
        for (ToolCall& call : message.tool_calls) {
            std::string& id = numbered[call.id] = "call_" + std::to_string(++calls);
            call.id = id;
        }
        if (message.role != "tool") continue;
        // The provider may hold the call itself, and not be sent it again.
        const auto call = numbered.find(message.tool_call_id);
        message.tool_call_id = call == numbered.end() ? "call_0" : call->second;
    }
    return messages;
}

OrderedJson chat_messages(const std::vector<Message>& messages) {
    OrderedJson list = OrderedJson::array();
    for (const Message& message : messages) {
        OrderedJson& entry =
            list.emplace_back(OrderedJson{{"role", message.role}, {"content", message.content}});
        if (!message.tool_call_id.empty()) entry["tool_call_id"] = message.tool_call_id;
        if (!message.tool_calls.empty() && message.content.empty()) entry["content"] = nullptr;
        for (const ToolCall& call : message.tool_calls)
            entry["tool_calls"].push_back(
                {{"id", call.id},
                 {"type", "function"},
                 {"function", {{"name", call.name}, {"arguments", call.arguments}}}});
    }
    return list;
}

std::string tool_answered_by(const Message& result, const std::vector<Message>& messages) {
    std::string name;
    for (const Message& message : messages) {
        if (&message == &result) break;  // some servers use one id in every turn
        for (const ToolCall& call : message.tool_calls) {
            if (call.id == result.tool_call_id) name = call.name;
        }
    }
    return name;
}

}  // namespace isoprobe
