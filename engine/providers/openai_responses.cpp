// OpenAI's Responses.
#include "engine/base/text.h"
#include "engine/providers/wire.h"

namespace isoprobe::wire {
namespace {

void add_input_items(const Message& message, OrderedJson& items) {
    if (!message.tool_call_id.empty())
        return items.push_back({{"type", "function_call_output"},
                                {"call_id", message.tool_call_id},
                                {"output", message.content}});
    if (message.tool_calls.empty() || !message.content.empty())
        items.push_back({{"role", message.role}, {"content", message.content}});
    for (const ToolCall& call : message.tool_calls)
        items.push_back({{"type", "function_call"},
                         {"call_id", call.id},
                         {"name", call.name},
                         {"arguments", call.arguments}});
}

OrderedJson write_response_request(const Question& question) {
    // It would keep every probe for a month unless told not to.
    OrderedJson body = {{"model", question.route.model}, {"input", OrderedJson::array()}, {"store", false}};
    for (const Message& message : question.messages) add_input_items(message, body["input"]);
    question.copy(body, {{"temperature", "temperature"},
                         {"top_p", "top_p"},
                         {"max_tokens", "max_output_tokens"},
                         {"logprobs", "top_logprobs"},
                         {"tool_choice", "tool_choice"}});
    if (!question["logprobs"].is_null()) body["include"].push_back("message.output_text.logprobs");
    for (const OrderedJson& tool : question["tools"])
        body["tools"].emplace_back(OrderedJson{{"type", "function"}, {"strict", false}}).update(tool);
    if (question["tool_choice"].is_object()) body["tool_choice"]["type"] = "function";
    if (const OrderedJson& format = question["response_format"]; !format.is_null()) {
        body["text"]["format"] = format;
        body["text"]["format"]["type"] = format.empty() ? "json_object" : "json_schema";
    }
    if (question.route.stream) body["stream"] = true;
    return body;
}

/// The last event holds the whole response.
Json join_response(const Events& events) {
    Json body;
    events([&](const Json& event) {
        const std::string type = string_member(event, "type");
        if (type == "response.completed" || type == "response.incomplete" || type == "response.failed")
            body = member(event, "response");
    });
    require_stream_ended(body.is_object());
    return body;
}

/// The provider runs the other tools itself.
bool awaits_a_result(const Json& item) {
    const std::string type = string_member(item, "type");
    return type == "function_call" || type == "custom_tool_call" || type == "computer_call" ||
           type.ends_with("shell_call") || type == "apply_patch_call";
}

void read_output_item(const Json& item, Reply& reply) {
    const std::string type = string_member(item, "type");
    if (type.ends_with("_call") || type == "mcp_approval_request") {
        const std::array keys{"arguments", "input", "action", "operation", "queries", "code"};
        const auto* key = std::ranges::find_if(keys, [&](const char* each) { return item.contains(each); });
        add_tool_call(reply, item.value("name", Json(type)),
                      member(item, key == keys.end() ? keys[0] : *key));
    }
    if (type == "reasoning") {
        for (const Json& part : member(item, member(item, "content").empty() ? "summary" : "content"))
            reply.reasoning += string_member(part, "text");
    }
    if (type != "message") return;
    for (const Json& part : member(item, "content")) {
        reply.text += string_member(part, "text") + string_member(part, "refusal");
        if (member(part, "type") == "refusal") reply.finish_reason = "refusal";
        std::ranges::move(read_logprobs(member(part, "logprobs")), std::back_inserter(reply.logprobs));
    }
}

Reply read_response(const Json& body) {
    const std::string status = string_member(body, "status");
    if (status != "completed" && status != "incomplete")
        throw BadReply("the response's status is " + in_quotes(status));
    if (!member(body, "output").is_array()) throw BadReply("the response has no output");
    Reply reply{.finish_reason = "stop",
                .id = string_member(body, "id"),
                .served = {{"model", string_member(body, "model")},
                           {"service_tier", string_member(body, "service_tier")}}};
    for (const Json& item : body["output"]) read_output_item(item, reply);
    if (std::ranges::any_of(body["output"], awaits_a_result) && reply.finish_reason != "refusal")
        reply.finish_reason = "tool_calls";
    if (status == "incomplete") {
        reply.finish_reason = string_member(member(body, "incomplete_details"), "reason");
        if (reply.finish_reason.empty()) throw BadReply("the response is incomplete, and gives no reason");
    }
    const Json& usage = member(body, "usage");
    reply.prompt_tokens = token_count(usage, "input_tokens");
    reply.completion_tokens = token_count(usage, "output_tokens");
    reply.cached_tokens = token_count(member(usage, "input_tokens_details"), "cached_tokens");
    reply.cache_write_tokens = token_count(member(usage, "input_tokens_details"), "cache_write_tokens");
    return reply;
}

}  // namespace

const Protocol responses{[](const Route&) -> std::string { return "/responses"; }, write_response_request,
                         join_response, read_response};

}  // namespace isoprobe::wire
