#include "engine/providers/translated_reply.h"

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/providers/conversation.h"
#include "engine/providers/raw_request.h"
#include "engine/providers/wire.h"

namespace isoprobe {
namespace {

/// The reply as a message, with new ids for its calls.
Message message_of(const Reply& reply) {
    Message message{"assistant", reply.text};
    for (const Json& call : try_parse_json(reply.tool_calls).value_or(Json()))
        message.tool_calls.push_back(
            {"call_" + random_hex(12), as_text(member(call, "name")), as_text(member(call, "arguments"))});
    return message;
}

/// What the three writers share.
struct Answer {
    Message message;
    std::string finish_reason, model;
    int prompt_tokens, completion_tokens;
    std::int64_t created;
    bool is_streamed;
};

std::string named_event(const std::string& type, OrderedJson data = OrderedJson::object()) {
    data["type"] = type;
    return "event: " + type + "\ndata: " + dump(data) + "\n\n";
}

std::string chat_response(const Answer& answer) {
    OrderedJson message = chat_messages({answer.message})[0];
    for (int index = 0; answer.is_streamed && index < std::ssize(answer.message.tool_calls); ++index)
        message["tool_calls"][index]["index"] = index;
    const OrderedJson choice{
        {"index", 0},
        {answer.is_streamed ? "delta" : "message", message},
        {"finish_reason", answer.finish_reason == "refusal" ? "content_filter" : answer.finish_reason}};
    const std::string body =
        dump(OrderedJson{{"id", "chatcmpl-" + random_hex(12)},
                         {"object", answer.is_streamed ? "chat.completion.chunk" : "chat.completion"},
                         {"created", answer.created},
                         {"model", answer.model},
                         {"choices", OrderedJson::array({choice})},
                         {"usage",
                          {{"prompt_tokens", answer.prompt_tokens},
                           {"completion_tokens", answer.completion_tokens},
                           {"total_tokens", answer.prompt_tokens + answer.completion_tokens}}}});
    return answer.is_streamed ? "data: " + body + "\n\ndata: [DONE]\n\n" : body;
}

std::string anthropic_response(const Answer& answer) {
    static const std::map<std::string, std::string> reasons{{"tool_calls", "tool_use"},
                                                            {"length", "max_tokens"},
                                                            {"refusal", "refusal"},
                                                            {"content_filter", "refusal"}};
    const std::string reason =
        reasons.contains(answer.finish_reason) ? reasons.at(answer.finish_reason) : "end_turn";
    OrderedJson blocks = OrderedJson::array();
    if (!answer.message.content.empty())
        blocks.push_back({{"type", "text"}, {"text", answer.message.content}});
    for (const ToolCall& call : answer.message.tool_calls)
        blocks.push_back({{"type", "tool_use"},
                          {"id", call.id},
                          {"name", call.name},
                          {"input", wire::arguments_of(call)}});
    OrderedJson message{
        {"id", "msg_" + random_hex(12)},
        {"type", "message"},
        {"role", "assistant"},
        {"model", answer.model},
        {"content", blocks},
        {"stop_reason", reason},
        {"usage", {{"input_tokens", answer.prompt_tokens}, {"output_tokens", answer.completion_tokens}}}};
    if (!answer.is_streamed) return dump(message);
    message.update({{"content", OrderedJson::array()}, {"stop_reason", nullptr}});
    std::string stream = named_event("message_start", {{"message", message}});
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        OrderedJson& block = blocks[index];
        const OrderedJson delta =
            block.contains("text")
                ? OrderedJson{{"type", "text_delta"}, {"text", std::exchange(block["text"], "")}}
                : OrderedJson{{"type", "input_json_delta"},
                              {"partial_json", dump(std::exchange(block["input"], OrderedJson::object()))}};
        stream += named_event("content_block_start", {{"index", index}, {"content_block", block}}) +
                  named_event("content_block_delta", {{"index", index}, {"delta", delta}}) +
                  named_event("content_block_stop", {{"index", index}});
    }
    return stream +
           named_event("message_delta", {{"delta", {{"stop_reason", reason}}}, {"usage", message["usage"]}}) +
           named_event("message_stop");
}

std::string responses_stream(const OrderedJson& response) {
    std::string stream;
    int sequence = 0;
    const auto add = [&](const std::string& type, OrderedJson data) {
        data["sequence_number"] = sequence++;
        stream += named_event("response." + type, std::move(data));
    };
    OrderedJson begun = response;
    begun.update({{"status", "in_progress"}, {"output", OrderedJson::array()}});
    add("created", {{"response", begun}});
    for (int index = 0; const OrderedJson& item : response["output"]) {
        const bool is_text = item.contains("content");
        OrderedJson empty = item,
                    place{{"item_id", item["id"]}, {"output_index", index}, {"content_index", 0}};
        is_text ? empty["content"] = OrderedJson::array() : empty["arguments"] = "";
        add("output_item.added", {{"output_index", index}, {"item", empty}});
        if (is_text) {
            OrderedJson part = place;
            (part["part"] = item["content"][0])["text"] = "";
            add("content_part.added", part);
        }
        place.update({{"delta", is_text ? item["content"][0]["text"] : item["arguments"]},
                      {"logprobs", OrderedJson::array()}});
        add(is_text ? "output_text.delta" : "function_call_arguments.delta", place);
        add("output_item.done", {{"output_index", index++}, {"item", item}});
    }
    add(response["status"], {{"response", response}});
    return stream;
}

std::string responses_response(const Answer& answer) {
    OrderedJson output = OrderedJson::array();
    if (const std::string& text = answer.message.content; !text.empty()) {
        const OrderedJson part{
            {"type", "output_text"}, {"text", text}, {"annotations", OrderedJson::array()}};
        output.push_back({{"type", "message"},
                          {"id", "msg_" + random_hex(12)},
                          {"role", "assistant"},
                          {"status", "completed"},
                          {"content", OrderedJson::array({part})}});
    }
    for (const ToolCall& call : answer.message.tool_calls)
        output.push_back({{"type", "function_call"},
                          {"id", "fc_" + random_hex(12)},
                          {"call_id", call.id},
                          {"name", call.name},
                          {"arguments", call.arguments},
                          {"status", "completed"}});
    const bool is_cut = answer.finish_reason == "length";
    OrderedJson response{{"id", "resp_" + random_hex(12)},
                         {"object", "response"},
                         {"created_at", answer.created},
                         {"model", answer.model},
                         {"status", is_cut ? "incomplete" : "completed"},
                         {"output", output},
                         {"tools", OrderedJson::array()},
                         {"tool_choice", "auto"},
                         {"parallel_tool_calls", true},
                         {"usage",
                          {{"input_tokens", answer.prompt_tokens},
                           {"input_tokens_details", {{"cached_tokens", 0}}},
                           {"output_tokens", answer.completion_tokens},
                           {"output_tokens_details", {{"reasoning_tokens", 0}}},
                           {"total_tokens", answer.prompt_tokens + answer.completion_tokens}}}};
    if (is_cut) response["incomplete_details"]["reason"] = "max_output_tokens";
    return answer.is_streamed ? responses_stream(response) : dump(response);
}

}  // namespace

HttpResponse translated_reply(const RawRequest& request, const Reply& reply) {
    // Gemini and Ollama say "stop" after a tool call too, and an app may go by that word.
    const bool ends_in_calls =
        !reply.tool_calls.empty() && (reply.finish_reason == "stop" || reply.finish_reason.empty());
    const Answer answer{message_of(reply),
                        ends_in_calls ? "tool_calls" : reply.finish_reason,
                        header(reply.served, "model"),
                        reply.prompt_tokens.value_or(0),
                        reply.completion_tokens.value_or(0),
                        now_microseconds() / 1'000'000,
                        is_streamed(request)};
    const auto write = request.api == "openai"
                           ? chat_response
                           : (request.api == "anthropic" ? anthropic_response : responses_response);
    return {200,
            {{"content-type", answer.is_streamed ? "text/event-stream" : "application/json"}},
            write(answer)};
}

}  // namespace isoprobe
