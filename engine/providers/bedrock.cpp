// AWS Bedrock's Converse.
#include "engine/base/text.h"
#include "engine/providers/wire.h"

namespace isoprobe::wire {
namespace {

std::string converse_path(const Route& route) {
    return "/model/" + percent_encode(route.model) + (route.stream ? "/converse-stream" : "/converse");
}

void write_tool_config(const Question& question, OrderedJson& body) {
    for (OrderedJson tool : question["tools"]) {
        tool["inputSchema"]["json"] = OrderedJson(tool["parameters"]);
        tool.erase("parameters");
        body["toolConfig"]["tools"].push_back({{"toolSpec", std::move(tool)}});
    }
    if (const OrderedJson& choice = question["tool_choice"]; choice.is_object()) {
        body["toolConfig"]["toolChoice"]["tool"] = choice;
    } else if (!choice.is_null()) {
        body["toolConfig"]["toolChoice"][choice == "required" ? "any" : "auto"] = OrderedJson::object();
    }
}

OrderedJson converse_blocks(const Message& turn) {
    OrderedJson blocks;
    if (turn.tool_calls.empty() || !turn.content.empty()) blocks.push_back({{"text", turn.content}});
    for (const ToolCall& call : turn.tool_calls)
        blocks.push_back(
            {{"toolUse", {{"toolUseId", call.id}, {"name", call.name}, {"input", arguments_of(call)}}}});
    if (turn.tool_call_id.empty()) return blocks;
    OrderedJson result{{"toolUseId", turn.tool_call_id}, {"content", blocks}};
    if (turn.is_error) result["status"] = "error";
    return OrderedJson::array({OrderedJson{{"toolResult", result}}});
}

OrderedJson write_conversation(const Question& question) {
    OrderedJson body;
    // Roles must alternate.
    for (const Message* turn : question.turns())
        add_parts(body["messages"], turn->tool_call_id.empty() ? turn->role : "user", "content",
                  converse_blocks(*turn));
    if (const std::string system = question.instructions(); !system.empty())
        body["system"].push_back({{"text", system}});
    question.copy(body["inferenceConfig"] = OrderedJson::object(), {{"temperature", "temperature"},
                                                                    {"top_p", "topP"},
                                                                    {"stop", "stopSequences"},
                                                                    {"max_tokens", "maxTokens"}});
    write_tool_config(question, body);
    if (const OrderedJson& format = question["response_format"]; !format.empty()) {
        OrderedJson& text_format = body["outputConfig"]["textFormat"] = {{"type", "json_schema"}};
        text_format["structure"]["jsonSchema"] = {{"name", format["name"]},
                                                  {"schema", dump(format["schema"])}};
    }
    return body;
}

void add_block_delta(Json& block, const Json& delta) {
    append(block["text"], member(delta, "text"));
    append(block["reasoningContent"]["reasoningText"]["text"],
           member(member(delta, "reasoningContent"), "text"));
    if (delta.contains("toolUse")) append(block["toolUse"]["input"], member(delta["toolUse"], "input"));
}

/// Each event is {its name: its payload}.
Json join_conversation(const Events& events) {
    Json body = Json::object();
    StreamedParts parts;
    events([&](const Json& event) {
        if (const Json& start = member(event, "contentBlockStart"); start.is_object())
            keep_latest(parts.begin(member(start, "contentBlockIndex")), member(start, "start"), {"toolUse"});
        if (const Json& piece = member(event, "contentBlockDelta"); piece.is_object()) {
            const Json& index = member(piece, "contentBlockIndex");
            Json* block = parts.latest(index);  // a block of text has no start
            add_block_delta(block != nullptr ? *block : parts.begin(index), member(piece, "delta"));
        }
        keep_latest(body, member(event, "messageStop"), {"stopReason"});
        keep_latest(body, member(event, "metadata"), {"usage", "trace", "serviceTier"});
    });
    require_stream_ended(body.contains("stopReason"));
    Json blocks = std::move(parts).in_order();
    for (Json& block : blocks) {
        if (block.contains("toolUse"))
            block["toolUse"]["input"] = parsed_arguments(block["toolUse"]["input"]);
    }
    body["output"]["message"]["content"] = std::move(blocks);
    return body;
}

Reply read_converse_reply(const Json& body) {
    Reply reply{.finish_reason = string_member(body, "stopReason")};
    const Json& blocks = member(member(member(body, "output"), "message"), "content");
    if (!blocks.is_array() || reply.finish_reason.empty())
        throw BadReply("the reply has no message with a stop reason: " + in_quotes(dump(body)));
    for (const Json& block : blocks) {
        reply.text += string_member(block, "text");
        reply.reasoning += string_member(member(member(block, "reasoningContent"), "reasoningText"), "text");
        if (const Json& call = member(block, "toolUse"); call.is_object())
            add_tool_call(reply, member(call, "name"), member(call, "input"));
    }
    // Only a prompt router says which model served, and nothing says which region.
    reply.served = {{"model", string_member(member(member(body, "trace"), "promptRouter"), "invokedModelId")},
                    {"service_tier", string_member(member(body, "serviceTier"), "type")}};
    const Json& usage = member(body, "usage");
    reply.prompt_tokens = token_sum(usage, {"inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"});
    reply.completion_tokens = token_count(usage, "outputTokens");
    reply.cached_tokens = token_count(usage, "cacheReadInputTokens");
    reply.cache_write_tokens = token_count(usage, "cacheWriteInputTokens");
    return reply;
}

}  // namespace

const Protocol converse{converse_path, write_conversation, join_conversation, read_converse_reply};

}  // namespace isoprobe::wire
