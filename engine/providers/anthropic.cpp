// Anthropic's Messages, direct or on Vertex.
#include "engine/base/text.h"
#include "engine/providers/wire.h"

namespace isoprobe::wire {
namespace {

std::string messages_path(const Route& route) {
    if (route.api != "vertex-anthropic") return "/v1/messages";
    return "/publishers/anthropic/models/" + percent_encode(route.model, "@") +
           (route.stream ? ":streamRawPredict" : ":rawPredict");
}

void add_anthropic_turn(const Message& turn, OrderedJson& turns) {
    if (!turn.tool_call_id.empty()) {
        OrderedJson result{
            {"type", "tool_result"}, {"tool_use_id", turn.tool_call_id}, {"content", turn.content}};
        if (turn.is_error) result["is_error"] = true;
        return add_parts(turns, "user", "content", OrderedJson::array({result}));
    }
    if (turn.tool_calls.empty()) return turns.push_back({{"role", turn.role}, {"content", turn.content}});
    OrderedJson blocks;
    if (!turn.content.empty()) blocks.push_back({{"type", "text"}, {"text", turn.content}});
    for (const ToolCall& call : turn.tool_calls)
        blocks.push_back(
            {{"type", "tool_use"}, {"id", call.id}, {"name", call.name}, {"input", arguments_of(call)}});
    add_parts(turns, turn.role, "content", blocks);
}

OrderedJson write_messages(const Question& question) {
    OrderedJson body = {{"model", question.route.model}};
    if (question.route.api == "vertex-anthropic") body = {{"anthropic_version", "vertex-2023-10-16"}};
    body["max_tokens"] = usual_anthropic_cap;
    if (const std::string system = question.instructions(); !system.empty()) body["system"] = system;
    for (const Message* turn : question.turns()) add_anthropic_turn(*turn, body["messages"]);
    question.copy(body, {{"temperature", "temperature"},
                         {"top_p", "top_p"},
                         {"top_k", "top_k"},
                         {"stop", "stop_sequences"},
                         {"max_tokens", "max_tokens"}});
    for (OrderedJson tool : question["tools"]) {
        tool["input_schema"] = OrderedJson(tool["parameters"]);
        tool.erase("parameters");
        body["tools"].push_back(std::move(tool));
    }
    if (const OrderedJson& choice = question["tool_choice"]; choice.is_object()) {
        body["tool_choice"] = {{"type", "tool"}, {"name", choice["name"]}};
    } else if (!choice.is_null()) {
        body["tool_choice"]["type"] = choice == "required" ? OrderedJson("any") : choice;
    }
    if (const OrderedJson& format = question["response_format"]; !format.empty())
        body["output_config"]["format"] = {{"type", "json_schema"}, {"schema", format["schema"]}};
    if (question.route.stream) body["stream"] = true;
    return body;
}

Json join_message(const Events& events) {
    Json body = Json::object();
    StreamedParts parts;
    bool started = false;
    bool stopped = false;
    events([&](const Json& event) {
        const std::string type = string_member(event, "type");
        const Json& delta = member(event, "delta");
        if (type == "message_start") {
            started = true;
            keep_latest(body, member(event, "message"), {"id", "model", "usage"});
        } else if (type == "content_block_start") {
            parts.begin(member(event, "index")) = member(event, "content_block");
        } else if (type == "content_block_delta") {
            Json* block = parts.latest(member(event, "index"));
            if (block == nullptr || !block->contains("type"))
                throw BadReply("a block of the stream never began");
            for (const char* key : {"text", "thinking", "partial_json"})
                append((*block)[key], member(delta, key));
        } else if (type == "message_delta") {
            keep_latest(body, delta, {"stop_reason"});
            keep_latest(
                body["usage"], member(event, "usage"),
                {"input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"});
        }
        stopped = stopped || type == "message_stop";
    });
    require_stream_ended(started && stopped);
    Json blocks = std::move(parts).in_order();
    for (Json& block : blocks) {
        if (member(block, "partial_json").is_string())
            block["input"] = parsed_arguments(block["partial_json"]);
    }
    body["content"] = std::move(blocks);
    return body;
}

Reply read_message(const Json& body) {
    Reply reply{.finish_reason = string_member(body, "stop_reason"), .id = string_member(body, "id")};
    if (!member(body, "content").is_array() || reply.finish_reason.empty())
        throw BadReply("the reply has no message with a stop reason: " + in_quotes(dump(body)));
    for (const Json& block : body["content"]) {
        const std::string type = string_member(block, "type");
        if (type == "text") reply.text += string_member(block, "text");
        if (type == "thinking") reply.reasoning += string_member(block, "thinking");
        if (type.ends_with("tool_use")) add_tool_call(reply, member(block, "name"), member(block, "input"));
    }
    const Json& usage = member(body, "usage");
    const std::string geography = string_member(usage, "inference_geo");
    const bool is_a_place = geography != "not_available" && geography != "global";
    reply.served = {{"model", string_member(body, "model")},
                    {"region", is_a_place ? geography : ""},
                    {"service_tier", string_member(usage, "service_tier")}};
    reply.prompt_tokens =
        token_sum(usage, {"input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"});
    reply.completion_tokens = token_count(usage, "output_tokens");
    reply.cached_tokens = token_count(usage, "cache_read_input_tokens");
    reply.cache_write_tokens = token_count(usage, "cache_creation_input_tokens");
    return reply;
}

}  // namespace

const Protocol messages{messages_path, write_messages, join_message, read_message};

}  // namespace isoprobe::wire
